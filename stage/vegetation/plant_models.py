"""Finding a model's assets, for all its variants and levels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from bpy.types import Scene

from ...sim.base.errors import InputError
from ...sim.vegetation.crowns import crown_of
from ...sim.vegetation.listed import Shape, models_of, scattered_shapes
from ...sim.vegetation.settings import PlantModel, VegetationLayer
from ...sim.vegetation.species import Species
from ..assets.assets import Asset, asset_extent, find_variants
from ..assets.built_in_plants import built_in_variants, is_built_in, leafy_variant
from ..data.units import metres_per_unit

_TALLEST_CANOPY_M = 60.0


@dataclass(frozen=True)
class FoundModel:
    """A layer's plant model, with the Blender assets of all its variants and levels."""

    layer: VegetationLayer
    model: PlantModel
    shapes: list[Asset]  # in the order that `Species` gives them
    units_m: list[float]  # the user's assets are in the scene's units, and ours in metres
    species: Species


def find_models(scene: Scene, layers: Sequence[VegetationLayer]) -> list[FoundModel]:
    """Returns the models of layers that are scattered."""
    found = []
    for layer in layers:
        for model in models_of(layer):
            variants = find_variants(model.asset, model.file, model.trunk_class)
            shapes = scattered_shapes(model, built_in_name(model, variants), len(variants))
            found.append(found_model(scene, layer, model, variants, shapes))
    return found


def found_model(
    scene: Scene,
    layer: VegetationLayer,
    model: PlantModel,
    variants: Sequence[Asset],
    shapes: Sequence[Shape],
    largest_scale: float | None = None,
) -> FoundModel:
    """Returns a model with the assets of these shapes at each level."""
    levels = range(1 + len(model.levels))
    assets = [asset for level in levels for asset in _assets(model, variants, shapes, level)]
    units_m = [1.0 if is_built_in(asset) else metres_per_unit(scene) for asset in assets]
    heights_m, radii_m = np.transpose([asset_extent(asset) for asset in assets]) * units_m
    scale = _TALLEST_CANOPY_M / heights_m.min() if layer.canopy_height else model.scale
    scale = largest_scale or scale * (1 + model.scale_variation)
    species = Species(
        heights_m=tuple(heights_m[: len(shapes)].tolist()),
        top_m=float(scale * heights_m.max()),
        radius_m=float(scale * radii_m.max()),
        levels_from_m=tuple(level.from_m for level in model.levels),
        cull_m=model.cull_m,
        overlap=model.overlap,
    )
    return FoundModel(layer, model, assets, units_m, species)


def built_in_name(model: PlantModel, variants: Sequence[Asset]) -> str:
    """Returns the name of the model's built-in plant, or "" if its asset is the user's."""
    if is_built_in(variants[0]):
        return model.asset.lower()
    if model.leaf_density is not None:
        raise InputError(
            f"leaf_density: can be set only for built-in plants, and '{model.asset}' is your own. "
            "Remove the key, or change the asset's leaves."
        )
    return ""


def crown_sizes_m(
    scene: Scene, model: PlantModel, variants: Sequence[Asset]
) -> list[tuple[float, float]]:
    """Returns the height and the crown width of each variant."""
    if name := built_in_name(model, variants):
        crowns = (crown_of(name, variant) for variant in range(len(variants)))
        return [(crown.height_m, crown.width_m) for crown in crowns]
    unit_m, extents = metres_per_unit(scene), map(asset_extent, variants)
    return [(height * unit_m, max(2 * radius, 1e-3) * unit_m) for height, radius in extents]


def _assets(
    model: PlantModel, variants: Sequence[Asset], shapes: Sequence[Shape], level: int
) -> list[Asset]:
    name = built_in_name(model, variants)
    if level and ((own := model.levels[level - 1]).asset or own.file):
        variants, name = find_variants(own.asset or model.asset, own.file, model.trunk_class), ""
    elif level and not name:
        raise InputError(
            f"levels: level {level} of '{model.asset}' names no asset, and only built-in plants "
            "bring their own. Name a simpler object or collection."
        )
    elif level:
        variants = built_in_variants(name, model.trunk_class, level)
    return [
        leafy_variant(name, model.trunk_class, level, *shape)
        if name and shape.leaf_factor != 1
        else variants[shape.variant % len(variants)]
        for shape in shapes
    ]
