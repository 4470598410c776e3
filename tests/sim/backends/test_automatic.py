"""`auto`, with the machine's real adapter passed off as hardware, and made to fail."""

from types import SimpleNamespace

import numpy as np
import pytest

import sensorscape as ss
from sensorscape.sim.backends import choosing, gpu_check
from sensorscape.sim.backends.gpu import adapters
from sensorscape.sim.backends.gpu.backend import GpuBackend
from sensorscape.sim.rays import Snapshot

from support.worlds import StillWorld, random_rays, room, simulate

ORIGIN = ss.TimedPoses.single(np.eye(4))


@pytest.fixture
def gpu(adapter, monkeypatch, tmp_path):
    """An adapter with a device of its own, which the test may destroy."""
    monkeypatch.setenv("SENSORSCAPE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(choosing, "may_have_hardware", lambda: True)
    import wgpu

    (gpu, *_) = (a for a in wgpu.gpu.enumerate_adapters_sync() if a.info == adapter.info)
    monkeypatch.setattr(choosing, "choose_adapter", lambda required: gpu)
    return gpu


@pytest.fixture
def fast_gpu(gpu, monkeypatch):
    monkeypatch.setattr(gpu_check, "measure", lambda _: {"agreement": 1, "speed": 9})
    return gpu


def test_the_check_finds_a_sound_gpu_right_and_a_faulty_one_wrong(gpu, monkeypatch):
    assert gpu_check.measure(GpuBackend(gpu))["agreement"] >= 0.999
    trace = GpuBackend.trace

    def losing_rays(*arguments):
        hits = trace(*arguments)
        hits.forget(np.arange(0, len(hits.range_m), 20))
        return hits

    monkeypatch.setattr(GpuBackend, "trace", losing_rays)
    with pytest.warns(ss.SensorscapeWarning, match="of the rays in a test scene wrong"):
        assert ss.open_backend("auto").name == "embree"


def test_a_slow_gpu_is_passed_over_and_measured_once_for_each_driver(gpu, monkeypatch):
    calls = []
    monkeypatch.setattr(
        gpu_check, "measure", lambda _: calls.append(1) or {"agreement": 1, "speed": 0.4}
    )
    for driver in ("1.0", "1.0", "2.0"):
        monkeypatch.setitem(gpu.info, "description", driver)
        with pytest.warns(ss.SensorscapeWarning, match="only 40% of the processor's speed"):
            assert ss.open_backend("auto").name == "embree"
    assert len(calls) == 2


def test_a_scene_that_does_not_fit_goes_to_embree(fast_gpu):
    backend = ss.open_backend("auto")
    assert backend.name == "gpu"
    shader = backend._gpu.shader
    shader.upload = lambda array: shader.buffer(2**60, "STORAGE")
    with pytest.warns(ss.SensorscapeWarning, match="no room.*on the processor"):
        backend.load(Snapshot((room(),)))
    assert backend.name == "embree"
    assert np.isfinite(backend.trace(random_rays(99), ORIGIN, 0, 99).range_m).all()


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")  # wgpu's poller
def test_a_recording_that_loses_its_gpu_is_finished_and_says_so(fast_gpu, tmp_path, monkeypatch):
    lidar = ss.LidarSettings(name="top", model="grid", beams=4, columns=32)
    simulation = simulate(StillWorld(room()), duration_s=0.6, lidar=[lidar])

    def lose_the_device(sweep):
        if sweep.time_s == 0.2:
            monkeypatch.setattr("sensorscape.sim.backends.gpu.shader._TIMEOUT_S", 2)
            adapters.device_of(fast_gpu).destroy()
        return sweep

    simulation["rig/top"].filters.append(lose_the_device)
    with pytest.warns(ss.SensorscapeWarning) as warnings:
        ss.record(simulation, tmp_path / "out")
    lost, mixed = (str(warning.message) for warning in warnings)
    assert "has failed" in lost and "begun with the back end 'gpu'" in mixed
    recording = ss.open_recording(tmp_path / "out")
    assert [len(sweep.range) for sweep in recording["rig/top"]] == [128] * 6
    assert (recording.manifest["backend"], recording.manifest["other_backends"]) == (
        "gpu",
        ["embree"],
    )


def test_a_card_under_two_apis_counts_once_and_twin_cards_twice():
    def card(device_id, api):
        return SimpleNamespace(info={"vendor_id": 1, "device_id": device_id, "backend_type": api})

    found = [card(7, "D3D12"), card(7, "D3D12"), card(7, "Vulkan"), card(7, "Vulkan")]
    found.append(card(8, "D3D12"))
    assert adapters.distinct_cards(found) == found[2:]
