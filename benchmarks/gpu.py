"""Compares the GPU back end with Embree. This needs no Blender."""

from functools import partial
from pathlib import Path

import numpy as np
from measuring import Figures, medians, times_in_turn
from reference_forest import MAX_RANGE_M, SENSOR_M, Forest, sweep_rays

from sensorscape.sim.backends.choosing import open_backend
from sensorscape.sim.backends.gpu.adapters import adapters, is_hardware
from sensorscape.sim.backends.gpu.backend import GpuBackend
from sensorscape.sim.backends.gpu.packing import ROW_BYTES
from sensorscape.sim.backends.ground import Ground
from sensorscape.sim.geometry.poses import TimedPoses, pose
from sensorscape.sim.rays.query import checked_query
from sensorscape.sim.rays.snapshot_files import load_snapshot


def measure(seed: int, saved: Path | None = None) -> Figures:
    snapshot = load_snapshot(saved) if saved else Forest.of(2500, seed).snapshot()
    place_m = np.array(SENSOR_M)
    if saved:
        place_m[2] += np.nan_to_num(Ground(snapshot).height_m(place_m[None, :2])[0])
    rays, adapter = sweep_rays(), adapters()[0]
    sweep = (rays, TimedPoses.single(pose(place_m.tolist())), 0.0, MAX_RANGE_M)
    gpu, counter, cpu = (
        GpuBackend(adapter),
        GpuBackend(adapter, counting=True),
        open_backend("embree"),
    )
    for backend in (gpu, counter, cpu):
        backend.load(snapshot)

    on_gpu, on_cpu = gpu.trace(*sweep), cpu.trace(*sweep)
    uploaded = gpu.shader.bytes_uploaded
    gpu.trace(*sweep)
    near = np.isclose(on_gpu.range_m, on_cpu.range_m, rtol=1e-5, atol=1e-3, equal_nan=True)
    work = np.concatenate([words for words, _ in counter.packed_hits(rays, checked_query(*sweep))])
    nodes, triangles, instances, _ = work.mean(axis=0)
    figures = {
        "Per cent of hits as Embree's": 100 * np.mean(near & (on_gpu.instance == on_cpu.instance)),
        "Nodes a ray": nodes,
        "Triangles a ray": triangles,
        "Instances a ray": instances,
        "Bytes up, a sweep": gpu.shader.bytes_uploaded - uploaded,
        "Bytes down, a ray": ROW_BYTES,
    }
    if is_hardware(adapter):  # a software adapter's speed says nothing about a GPU
        gpu_s, cpu_s = times_in_turn(*(partial(b.trace, *sweep) for b in (gpu, cpu)))
        figures |= {"Million rays/s, GPU": len(rays) / gpu_s / 1e6, "  over Embree": cpu_s / gpu_s}
    return medians(figures)
