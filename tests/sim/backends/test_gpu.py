"""What only the GPU back end has to get right."""

import dataclasses
from types import SimpleNamespace

import numpy as np
import pytest

from sensorscape import SensorscapeWarning, SetupError, TimedPoses, open_backend
from sensorscape.sim.backends.gpu import adapters
from sensorscape.sim.backends.gpu.backend import GpuBackend
from sensorscape.sim.geometry.bvh import LEAF, MAX_DEPTH, build_bvh
from sensorscape.sim.rays import Snapshot
from sensorscape.sim.rays.cutouts import AlphaMask, Cutouts

from support.worlds import agreement, box, random_rays, thicket

ORIGIN = TimedPoses.single(np.eye(4))


def leafy_thicket():
    batch, random = thicket(), np.random.default_rng(0)
    slots = random.integers(0, 3, 1000).astype(np.uint16)
    masks = [None, *(AlphaMask(random.integers(0, 256, (9, 14), np.uint8)) for _ in range(2))]
    cutouts = Cutouts.of(random.uniform(-1, 2, (1000, 3, 2)), slots, masks)
    mesh = dataclasses.replace(batch.mesh, material_slots=slots, cutouts=cutouts)
    labels = np.array([7, 8, 70_000], np.uint32)
    return dataclasses.replace(batch, mesh=mesh, slot_classes=labels, slot_materials=labels % 3)


def traced(backend, snapshot, rays):
    backend.load(snapshot)
    return backend.trace(rays, ORIGIN, 0.5, 100)


@pytest.mark.parametrize("buffer_bytes", [None, 30_000], ids=["whole", "split"])
def test_it_agrees_with_embree_however_the_scene_is_split(adapter, buffer_bytes, monkeypatch):
    monkeypatch.setattr("sensorscape.sim.backends.gpu.backend._RAYS_PER_CHUNK", 4096)
    snapshot = Snapshot((leafy_thicket(), box((0, 0, -9), (99, 99, 1), animated=True)))
    rays = random_rays(30_001)
    on_gpu = traced(GpuBackend(adapter, buffer_bytes), snapshot, rays)
    on_cpu = traced(open_backend("embree"), snapshot, rays)
    assert agreement(on_gpu, on_cpu) >= 0.999
    same = np.abs(on_gpu.range_m - on_cpu.range_m) < 1e-3
    assert set(on_gpu.semantic[same]) == {1, 7, 8, 70_000}
    for name in ("semantic", "material", "normal", "cos_incidence"):
        assert np.isclose(vars(on_gpu)[name], vars(on_cpu)[name], 0, 1e-3)[same].mean() > 0.999


def test_a_moving_object_uploads_its_transform_and_a_sweep_its_poses(adapter):
    backend, forest, rays = GpuBackend(adapter), thicket(), random_rays(5000)
    traced(backend, Snapshot((forest, box((3, 0, 0), 1, animated=True))), rays)
    before = backend.shader.bytes_uploaded
    hits = traced(backend, Snapshot((forest, box((0, 0, 0), 2, instance=999, animated=True))), rays)
    assert np.mean(hits.instance == 999) > 0.9
    assert backend.shader.bytes_uploaded - before < 256


@pytest.mark.parametrize(
    "places", [1.07 ** np.arange(-500, 500), np.zeros(1000)], ids=["skew", "heap"]
)
@pytest.mark.parametrize("max_halved", [0, 1000])
def test_a_tree_holds_every_item_once_and_fits_the_shaders_stack(places, max_halved):
    low = np.column_stack([places] * 3)
    nodes, order = build_bvh(low, low, max_per_leaf=1, max_halved=max_halved)
    links, items, depth = np.array([0]), [], 0
    while len(links):
        children = nodes[np.concatenate([links, links + 2]), 3]
        items += order[children[children >= LEAF] - LEAF].tolist()
        links, depth = children[children < LEAF], depth + 1
    assert sorted(items) == list(range(1000)) and depth <= MAX_DEPTH


def machine_with(monkeypatch, *kinds):
    infos = ({"adapter_type": kind, "device": kind, "backend_type": "Vulkan"} for kind in kinds)
    found = tuple(SimpleNamespace(info=info) for info in infos)
    monkeypatch.setattr(adapters, "adapters", lambda: found)
    return found


def test_auto_takes_hardware_and_never_software(monkeypatch):
    gpu, _ = machine_with(monkeypatch, "IntegratedGPU", "CPU")
    assert adapters.choose_adapter(required=False) is gpu
    machine_with(monkeypatch, "CPU")
    assert open_backend("auto").name == "embree"


def test_report_36_gpu_by_name_warns_of_software_and_fails_without_any(monkeypatch):
    machine_with(monkeypatch, "CPU")
    with pytest.warns(SensorscapeWarning, match="a software adapter"):
        adapters.choose_adapter(required=True)
    machine_with(monkeypatch)
    with pytest.raises(SetupError, match="finds no Vulkan"):
        open_backend("gpu")
