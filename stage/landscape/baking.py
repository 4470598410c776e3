"""Making a region's streamed plants permanent."""

from collections.abc import Sequence
from contextlib import closing

import numpy as np
from bpy.types import Scene

from ...sim.base.errors import InputError
from ...sim.base.steps import Steps, run_in_thread, stepwise
from ...sim.vegetation.scatter import slots_per_tile
from ..data import caches
from ..vegetation.plant_models import find_models
from ..vegetation.plant_objects import add_plants, show_plants
from ..vegetation.vegetation import vegetation_layers
from .opening import open_landscape, streamed_objects


@stepwise
def bake_plants(scene: Scene, bounds_m: Sequence[Sequence[float]] | None = None) -> Steps[int]:
    """Stores the plants of all tiles that reach into ((west, south), (east, north)).

    Without bounds, those of the whole ground. Gives their number.
    """
    if not (streamed := streamed_objects(scene)):
        raise InputError(
            "The scene has no streamed plants to bake. Stream the terrain, and scatter plants."
        )
    with closing(open_landscape(scene)) as landscape:
        region_m = None if bounds_m is None else _checked(bounds_m)
        tiles, stands = yield from run_in_thread("Growing the plants", landscape.grow_all, region_m)
    layers = vegetation_layers(scene)
    facts = {"tiles": tiles, "slots": slots_per_tile(layers)}
    for found, plants in zip(find_models(scene, layers), stands, strict=True) if tiles else ():
        add_plants(scene, caches.BAKED, found, plants, "", **facts)
    for obj, plants in zip(streamed, stands, strict=True):
        show_plants(obj, plants.take(slice(0)))  # they would stand there twice
    caches.move_to_collection(scene, caches.SCENERY)
    return sum(map(len, stands))


def _checked(bounds_m: Sequence[Sequence[float]]) -> np.ndarray:
    try:
        (west, south), (east, north) = np.array(bounds_m, np.float64)
        if west < east and south < north:
            return np.array([[west, south], [east, north]])
    except (TypeError, ValueError):
        pass
    raise InputError(
        f"The region {bounds_m} cannot be baked. Give its west and south, and then its east and "
        "north, in metres from the origin."
    )
