"""Scattering the plants of all layers over the ground."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..base.errors import InputError
from ..base.threads import parallel_map
from ..maps.overlay import Overlay
from ..world.labels import FIRST_PLANT_ID
from .planting import PlantArrays, Rules, plant_tiles
from .settings import PlantModel, VegetationLayer
from .tiles import TILE_M, tile_ids, tile_seeds, tiles_over

MAX_PLANTS = 20_000_000
_REMEDY = "Crop the ground with size_m, or use larger footprints"
_FINEST_CELL_M = 0.1
_PLOTS_PER_JOB = 100_000


@dataclass(frozen=True, eq=False)
class ScatteredPlants:
    """The plants of one model, in the order of their ids."""

    layer: VegetationLayer
    model: PlantModel
    positions_m: np.ndarray  # (N, 3) float32
    headings: np.ndarray  # (N,) float32
    scales: np.ndarray  # (N,) float32
    ids: np.ndarray  # (N,) uint32

    def __len__(self) -> int:
        return len(self.ids)


def scatter(
    layers: Sequence[VegetationLayer],
    probabilities: Sequence[Overlay],
    bounds_m: np.ndarray,
    ground_height: Callable[[np.ndarray], np.ndarray],
    seed: int,
    tiles: np.ndarray | None = None,
) -> list[ScatteredPlants]:
    """Returns the plants of each model. No plant stands where `ground_height` gives NaN.

    `tiles` selects some of the tiles within the bounds. A tile's plants do not depend on which
    other tiles are selected, or on their order.
    """
    if not layers:
        return []
    rules = _rules(layers, [_coarsened(overlay) for overlay in probabilities])
    slots = slots_per_tile(layers)
    _check_count(layers, probabilities, bounds_m)
    check_ids(layers, bounds_m)
    tiles = tiles_over(bounds_m) if tiles is None else np.asarray(tiles, np.int64)
    tiles = tiles[np.argsort(tile_ids(tiles))]
    seeds, first_ids = tile_seeds(tile_ids(tiles), seed), FIRST_PLANT_ID + tile_ids(tiles) * slots

    def on_ground(plants: PlantArrays) -> PlantArrays:
        plants.positions_m[:, 2] = ground_height(plants.positions_m[:, :2])
        stays = np.isfinite(plants.positions_m[:, 2])
        return plants if stays.all() else PlantArrays(*(values[stays] for values in plants))

    def plant(job: slice) -> list[PlantArrays]:
        planted = plant_tiles(rules, tiles[job], seeds[job], first_ids[job])
        return list(map(on_ground, planted))

    per_job = max(1, _PLOTS_PER_JOB // slots)
    jobs = [slice(start, start + per_job) for start in range(0, max(len(tiles), 1), per_job)]
    models = [(layer, model) for layer in layers for model in layer.models]
    return [
        ScatteredPlants(layer, model, *map(np.concatenate, zip(*parts, strict=True)))
        for (layer, model), *parts in zip(models, *parallel_map(plant, jobs), strict=True)
    ]


def slots_per_tile(layers: Sequence[VegetationLayer]) -> int:
    """Returns how many plants a tile can hold, which is the number of ids that it needs."""
    return sum(_plots_per_side(model) ** 2 for layer in layers for model in layer.models)


def check_ids(layers: Sequence[VegetationLayer], bounds_m: np.ndarray, end: int = 2**32) -> None:
    """Raises `InputError` if the bounds hold more plots than there are plant ids before `end`."""
    rings = np.ceil(np.abs(bounds_m[:, :2]).max() / TILE_M)
    if (2 * rings) ** 2 * slots_per_tile(layers) > end - FIRST_PLANT_ID:
        raise InputError(
            f"The ground reaches {rings * TILE_M:,.0f} m from the origin, too far to give an id "
            f"to every place where a plant may stand. {_REMEDY}."
        )


def _plots_per_side(model: PlantModel) -> int:
    """Returns the number of the model's plots along a tile's side."""
    return max(round(TILE_M / model.footprint_m), 1)


def _rules(layers: Sequence[VegetationLayer], overlays: Sequence[Overlay]) -> Rules:
    maps = [overlay.values[0, ::-1] for overlay in overlays]
    cells = np.array([values.shape[::-1] for values in maps], np.int64)
    bounds_m = np.array([overlay.bounds_m for overlay in overlays], np.float64)
    models = [model for layer in layers for model in layer.models]
    footprints_m = np.array([model.footprint_m for model in models])
    plots = np.array([_plots_per_side(model) for model in models], np.int64)
    shares = [m.weight / sum(n.weight for n in la.models) for la in layers for m in la.models]
    return Rules(
        probabilities=np.concatenate([values.ravel() for values in maps], dtype=np.float32),
        map_start=np.cumsum([0, *(values.size for values in maps[:-1])], dtype=np.int64),
        map_cells=cells,
        map_corner_m=bounds_m[:, 0].copy(),
        map_cell_m=(bounds_m[:, 1] - bounds_m[:, 0]) / cells,
        layer=np.array([i for i, layer in enumerate(layers) for _ in layer.models], np.int64),
        plots=plots,
        share=np.array(shares) * (TILE_M / plots / footprints_m) ** 2,
        occludes=np.array([model.occludes for model in models]),
        scale=np.array([(model.scale, model.scale_variation) for model in models]),
    )


def _coarsened(overlay: Overlay) -> Overlay:
    """Averages cells that are smaller than any footprint, which would only cost memory."""
    values = overlay.values[0]
    for axis, extent_m in enumerate(overlay.bounds_m[1, ::-1] - overlay.bounds_m[0, ::-1]):
        count = max(1, int(extent_m / _FINEST_CELL_M))
        if values.shape[axis] > count:
            edges = np.linspace(0, values.shape[axis], count + 1).round().astype(int)
            values = np.add.reduceat(values, edges[:-1], axis)
            values = values / np.expand_dims(np.diff(edges), 1 - axis)
    return Overlay(values[None], overlay.bounds_m)


def _check_count(
    layers: Sequence[VegetationLayer], overlays: Sequence[Overlay], bounds_m: np.ndarray
) -> None:
    expected = 0.0
    for layer, overlay in zip(layers, overlays, strict=True):
        low = np.maximum(overlay.bounds_m[0], bounds_m[0, :2])
        area_m2 = np.prod(np.clip(np.minimum(overlay.bounds_m[1], bounds_m[1, :2]) - low, 0, None))
        for model in layer.models:
            share = model.weight / sum(other.weight for other in layer.models)
            expected += area_m2 * overlay.values.mean() * share / model.footprint_m**2
        if expected > MAX_PLANTS:
            raise InputError(
                f"The layers up to '{layer.name}' ask for about {expected:,.0f} plants, above "
                f"the limit of {MAX_PLANTS:,}. {_REMEDY}, or stream the terrain."
            )
