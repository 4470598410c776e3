"""Compares the planners with scikit-image and each other, and measures how space maps scale."""

import tracemalloc
from functools import partial
from typing import Any

import numpy as np
from measuring import Figures, medians, times_in_turn
from simplification import MODELS

from sensorscape import SpaceHistory, SpaceMap
from sensorscape.sim.space.planners.astar import shortest_path
from sensorscape.sim.space.planners.hierarchy import Hierarchy

MAZE = MODELS.parent / "pathfinding/maze512-32-9.map"
_AREA_PER_PLANT_M2 = 16


def measure(_seed: int) -> Figures:
    cells = np.array([list(row) for row in MAZE.read_text().splitlines()[4:]])
    is_free = np.ascontiguousarray(cells.T == ".")
    queries = np.loadtxt(f"{MAZE}.scen", int, skiprows=1, usecols=range(4, 8)).reshape(-1, 2, 2)
    return medians(
        _beside_scikit_image(is_free, queries[::80])
        | _hierarchy(np.kron(is_free, np.ones((4, 4), bool)), 4 * queries[-2000::100])
        | _radius_queries()
        | _history()
    )


def _beside_scikit_image(is_free: np.ndarray, queries: np.ndarray) -> dict[str, Any]:
    from skimage.graph import route_through_array

    costs = np.where(is_free, 1.0, -1.0)
    ours_s, theirs_s = times_in_turn(
        lambda: [shortest_path(is_free, *ends) for ends in queries],
        lambda: [route_through_array(costs, *ends) for ends in queries],
        rounds=3,
    )
    return {
        "A* on maze512, ms": 1e3 * ours_s / len(queries),
        "  scikit-image's time, over that": theirs_s / ours_s,
    }


def _hierarchy(is_free: np.ndarray, queries: np.ndarray) -> dict[str, Any]:
    hierarchy, changed = Hierarchy(), is_free.copy()
    changed[1000:1020, 1000:1020] = False
    (building_s,) = times_in_turn(lambda: Hierarchy().update(is_free), rounds=3)
    updating_s, _ = times_in_turn(
        *(partial(hierarchy.update, cells) for cells in (changed, is_free))
    )
    planners = partial(shortest_path, is_free), hierarchy.path

    def length(way: np.ndarray | None) -> float:
        assert way is not None
        return float(np.linalg.norm(np.diff(way, axis=0), axis=1).sum())

    exact, rough = np.array([[length(plan(*ends)) for ends in queries] for plan in planners])
    exact_s, rough_s = times_in_turn(
        lambda: [planners[0](*ends) for ends in queries],
        lambda: [planners[1](*ends) for ends in queries],
        rounds=3,
    )
    return {
        "The hierarchy at 2048², ms": 1e3 * rough_s / len(queries),
        "  A*'s time, over that": exact_s / rough_s,
        "  its length, over A*'s": np.mean(rough / exact),
        "  seconds to build it": building_s,
        "  ms to update it": 1e3 * updating_s,
    }


def _forest_map(count: int, cell_m: float) -> SpaceMap:
    half_m, random = np.sqrt(_AREA_PER_PLANT_M2 * count) / 2, np.random.default_rng(0)
    space = SpaceMap((-half_m, -half_m, half_m, half_m), cell_m, radius_m=0.5)
    space.add_many(np.arange(count), random.uniform(-half_m, half_m, (count, 2)), (1, 1, 15))
    return space


def _radius_queries() -> dict[str, Any]:
    def ask(space: SpaceMap) -> None:
        for place_m in random.uniform(-1, 1, (1000, 2)) * (-space.grid.origin_m[0] - 10):
            space.within(place_m, 10)

    random = np.random.default_rng(1)
    few_s, many_s = times_in_turn(
        *(partial(ask, _forest_map(count, 1)) for count in (10**4, 10**6))
    )
    return {
        "A radius query among a million, ms": many_s,
        "  over one among ten thousand": many_s / few_s,
    }


def _history() -> dict[str, Any]:
    def use(space: SpaceMap) -> None:
        space.is_legal((0, 0))
        space.within((0, 0), 10)

    use(_forest_map(1000, 1))  # so that loading kernels does not count
    tracemalloc.start()
    use(space := _forest_map(10**4, 0.4))
    one_map = tracemalloc.get_traced_memory()[0]
    history = SpaceHistory(space)
    for step in range(1000):
        for mover in range(10):
            history.edit(step).add(f"mover {mover}", (step / 10, 5 * mover), (2, 1, 1), step)
    for _, space in history:
        use(space)
    all_maps = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    return {"One map, MB": one_map / 1e6, "  1,000 with ten movers, over that": all_maps / one_map}
