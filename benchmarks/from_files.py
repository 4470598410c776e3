"""Whole scenes from their .blend files to files on disk, against Open3D and Blender's BVHTree."""

import itertools
import tempfile
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from artist_scenes import SWEEPS, Town, save_forest, save_model, save_town
from measuring import Figures, in_new_process, medians, times_in_turn
from simplification import MODELS

import sensorscape
from sensorscape.sim.base.threads import thread_count
from sensorscape.sim.geometry.poses import TimedPoses
from sensorscape.sim.rays import Mesh, Snapshot
from sensorscape.sim.rays.query import to_world_frame

SCENES: dict[str, Callable[[Path], None]] = {
    "still town": partial(save_town, town=Town(3000)),
    "moving town": partial(save_town, town=Town(3000, cars=50, walkers=20)),
    "still forest": save_forest,
    "moving forest": partial(save_forest, cars=50, walkers=20),
    "cafe": partial(save_model, model=MODELS / "gazebo" / "cafe"),
}
_ROUNDS = 3
_BVH_TREE_RAYS = 5000
_MAX_BVH_TREE_TRIANGLES = 5_000_000  # it has no instancing, and the forest would take minutes


def measure(seed: int, scene: str) -> Figures:
    with tempfile.TemporaryDirectory() as scratch:
        in_new_process(SCENES[scene], path := Path(scratch, "scene.blend"))
        figures = in_new_process(_beside_peers, path)  # first, as it fills Numba's cache on disk
        jobs = _first_sweep_s, _reading_s
        first_s, reading_s = np.transpose(
            [[in_new_process(job, path) for job in jobs] for _ in range(_ROUNDS)]
        )
    return figures | medians(
        {"The first sweep, in s": first_s, "  over opening and reading it": first_s / reading_s}
    )


def _first_sweep_s(path: Path) -> float:
    """The clock starts when Blender and Sensorscape are imported, and before the file is opened."""
    open_simulation = sensorscape.open_simulation
    started_s = time.perf_counter()
    with open_simulation(sensorscape.open_blend(path)) as simulation:
        simulation["rig/top"].sample(0)
        return time.perf_counter() - started_s


def _reading_s(path: Path) -> float:
    """Returns what Blender needs to open the file, and to hand over all its triangles in bulk."""
    import bpy

    started_s = time.perf_counter()
    bpy.ops.wm.open_mainfile(filepath=str(path))
    objects = bpy.context.evaluated_depsgraph_get().objects
    for mesh in {obj.data for obj in objects if obj.type == "MESH"}:
        mesh.vertices.foreach_get("co", np.empty(3 * len(mesh.vertices), np.float32))
        triangles = mesh.loop_triangles
        triangles.foreach_get("vertices", np.empty(3 * len(triangles), np.uint32))
    return time.perf_counter() - started_s


def _beside_peers(path: Path) -> Figures:
    with sensorscape.open_simulation(sensorscape.open_blend(path)) as simulation:
        lidar, snapshot = simulation["rig/top"], simulation.world.snapshot(0.0)
        firings, limits_m = lidar.firings(0), (lidar.model.min_range_m, lidar.model.max_range_m)
        poses = TimedPoses(firings.times_s, lidar.motion(firings.times_s))
        bare = sensorscape.open_backend("embree")
        bare.load(snapshot)
        in_world, flat = to_world_frame(firings.rays, poses, *limits_m), _flattened(snapshot)
        rays = np.hstack([in_world.origins_m, in_world.directions], dtype=np.float32)  # type: ignore[list-item]
        started_s = time.perf_counter()
        cast_rays = _open3d_caster(flat, rays)
        rebuilding_s, indices = time.perf_counter() - started_s, itertools.count()
        whole_s, bare_s, open3d_s = times_in_turn(
            lambda: lidar.sample(next(indices)),
            lambda: bare.trace(firings.rays, poses, *limits_m),
            cast_rays,
            rounds=20,
        )
    figures: dict[str, Any] = {
        "Open3D's cast_rays, in ms": 1e3 * open3d_s,
        "  our bare trace over that": bare_s / open3d_s,
        "  our whole sweep over that": whole_s / open3d_s,
        "  a sweep of `run` over that": [_run_over(cast_rays, path) for _ in range(_ROUNDS)],
    }
    if snapshot.animated:
        figures["Open3D rebuilding, over our whole sweep"] = rebuilding_s / whole_s
    if len(flat.triangles) <= _MAX_BVH_TREE_TRIANGLES:
        figures["BVHTree, over our whole sweep"] = _bvh_tree_s(flat, rays, limits_m[1]) / whole_s
    return medians(figures)


def _run_over(peer: Callable[[], object], path: Path) -> float:
    """Returns the time from one written sweep to the next, over the peer's before and after."""
    peer_s = timeit.repeat(peer, number=1, repeat=10)
    with tempfile.TemporaryDirectory() as folder:
        sensorscape.run(path, folder)
        written_s = [file.stat().st_mtime for file in Path(folder).glob("rig/top/*.npz")]
    peer_s += timeit.repeat(peer, number=1, repeat=10)
    return float(np.ptp(written_s) / (SWEEPS - 1) / np.median(peer_s))


def _flattened(snapshot: Snapshot) -> Mesh:
    meshes = [batch.mesh.copied_to(batch.world_from_mesh) for batch in snapshot.batches]
    starts = np.cumsum([0, *(len(mesh.vertices_m) for mesh in meshes)]).astype(np.uint32)
    triangles = [mesh.triangles + start for mesh, start in zip(meshes, starts, strict=False)]
    return Mesh.of(np.concatenate([mesh.vertices_m for mesh in meshes]), np.concatenate(triangles))


def _open3d_caster(mesh: Mesh, rays: np.ndarray) -> Callable[[], object]:
    """Builds Open3D's scene, and casts the rays once."""
    import open3d

    tensor = open3d.core.Tensor.from_numpy
    scene = open3d.t.geometry.RaycastingScene(nthreads=thread_count())
    scene.add_triangles(tensor(mesh.vertices_m), tensor(mesh.triangles))
    cast_rays = partial(scene.cast_rays, tensor(rays), nthreads=thread_count())
    cast_rays()
    return cast_rays


def _bvh_tree_s(mesh: Mesh, rays: np.ndarray, far_m: float) -> float:
    """Returns the time for all rays, from a sample of them. Building the tree is not counted."""
    from mathutils.bvhtree import BVHTree

    tree = BVHTree.FromPolygons(
        mesh.vertices_m.tolist(), mesh.triangles.tolist(), all_triangles=True
    )
    some = rays[:: len(rays) // _BVH_TREE_RAYS].reshape(-1, 2, 3).tolist()
    some_s = timeit.timeit(lambda: [tree.ray_cast(*ray, far_m) for ray in some], number=1)
    return some_s * len(rays) / len(some)
