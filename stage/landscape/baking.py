"""Making a region's streamed plants permanent."""

from collections.abc import Sequence
from contextlib import closing, suppress

import numpy as np
from bpy.types import Scene

from ...sim.base.errors import InputError
from ...sim.base.steps import Steps, run_in_thread, stepwise
from ...sim.vegetation.scatter import slots_per_tile
from ..data import caches
from ..vegetation.plant_models import find_models
from ..vegetation.plant_objects import add_plants, show_plants
from ..vegetation.vegetation import scattered_layers
from .opening import open_landscape, streamed_objects


@stepwise
def bake_plants(scene: Scene, bounds_m: Sequence[Sequence[float]] | None = None) -> Steps[int]:
    """Stores a region's streamed plants in the scene, where they can be edited.

    Whole tiles of 120 m are baked, and no plants are streamed on them afterwards. Tiles that are
    baked already stay as they are.

    Args:
        scene: A scene with a streamed terrain, whose plants have been scattered.
        bounds_m: The region as ((west, south), (east, north)), in metres from the scene's origin.
            By default, it is the whole ground.

    Returns:
        The number of plants that were baked.

    Raises:
        InputError: The scene has no streamed plants, or their settings have changed since they were
            scattered; or the region is malformed, lies beside the ground, or is too large.
    """
    if not (streamed := streamed_objects(scene)):
        raise InputError(
            "The scene has no streamed plants to bake. Stream the terrain, and scatter plants."
        )
    with closing(open_landscape(scene)) as landscape:
        region_m = None if bounds_m is None else _checked_region(bounds_m)
        tiles, groups = yield from run_in_thread(
            "Growing the plants", landscape.unbaked_plants, region_m
        )
    layers = scattered_layers(scene)
    facts = {"tiles": tiles, "slots": slots_per_tile(layers)}
    for model, plants in zip(find_models(scene, layers), groups, strict=True) if tiles else ():
        add_plants(scene, caches.BAKED, model, plants, "", **facts)
    for obj, plants in zip(streamed, groups, strict=True):
        show_plants(obj, plants.take(slice(0)))  # or the baked plants would show twice
    caches.move_to_collection(scene, caches.SCENERY)
    return sum(map(len, groups))


def _checked_region(bounds_m: Sequence[Sequence[float]]) -> np.ndarray:
    with suppress(TypeError, ValueError):
        (west, south), (east, north) = corners_m = np.array(bounds_m, np.float64)
        if west < east and south < north:
            return corners_m
    raise InputError(
        f"The region {bounds_m} cannot be baked. Give its west and south, and then its east and "
        "north, in metres from the origin."
    )
