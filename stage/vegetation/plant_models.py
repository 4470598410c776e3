"""Finding a model's assets, for all its variants and levels."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from bpy.types import Scene

from ...sim.base.errors import InputError
from ...sim.vegetation.settings import PlantModel, VegetationLayer
from ...sim.vegetation.species import Species
from ..assets.assets import Asset, asset_extent, find_variants
from ..assets.built_in_plants import built_in_variants, is_built_in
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
    return [_find(scene, layer, model) for layer in layers for model in layer.models]


def _find(scene: Scene, layer: VegetationLayer, model: PlantModel) -> FoundModel:
    variants = find_variants(model.asset, model.file, model.trunk_class)
    shapes = list(variants)
    for number in range(1, len(model.levels) + 1):
        simpler = _level(model, number, is_built_in(variants[0]))
        shapes += itertools.islice(itertools.cycle(simpler), len(variants))
    units_m = [1.0 if is_built_in(shape) else metres_per_unit(scene) for shape in shapes]
    heights_m, radii_m = np.transpose([asset_extent(shape) for shape in shapes]) * units_m
    scale = _TALLEST_CANOPY_M / heights_m.min() if layer.canopy_height else model.scale
    scale *= 1 + model.scale_variation
    species = Species(
        heights_m=tuple(heights_m[: len(variants)].tolist()),
        top_m=float(scale * heights_m.max()),
        radius_m=float(scale * radii_m.max()),
        levels_from_m=tuple(level.from_m for level in model.levels),
        cull_m=model.cull_m,
        overlap=model.overlap,
    )
    return FoundModel(layer, model, shapes, units_m, species)


def _level(model: PlantModel, number: int, has_levels: bool) -> list[Asset]:
    level = model.levels[number - 1]
    if level.asset or level.file:
        return find_variants(level.asset or model.asset, level.file, model.trunk_class)
    if not has_levels:
        raise InputError(
            f"levels: level {number} of '{model.asset}' names no asset, and only built-in plants "
            "bring their own. Name a simpler object or collection."
        )
    return built_in_variants(model.asset.lower(), model.trunk_class, number)
