"""Stepping, buffers, live capture, and what a failure leaves."""

import resource
import threading

import numpy as np
import pytest

import sensorscape as ss
from sensorscape.sim.recording import writing

from support.worlds import StillWorld, room, simulate

EYE = {"size_px": (8, 6), "passes": ("color", "depth", "flow"), "renderer": "preview"}
LIDAR = {"model": "grid", "columns": 20, "beams": 4}


def rig(lag_s=0.0):
    return simulate(
        StillWorld(room(), georeference=ss.Georeference.at(10, 50, 0)),
        waypoints_m=[(0, 0, 0), (5, 0, 0)],
        speed_m_s=1,
        lidar=[ss.LidarSettings(name="top", lag_s=lag_s, range_image=True, **LIDAR)],
        camera=[
            ss.CameraSettings(name=name, offset_m=(0, y, 0), **EYE)
            for name, y in (("left", 0.1), ("right", -0.1))
        ],
        imu=[ss.ImuSettings(name="imu")],
        gnss=[ss.GnssSettings(name="gps")],
    )


def test_a_buffer_is_due_after_its_window_and_lag_and_is_handed_over_once():
    simulation, arrivals = rig(lag_s=0.25), {}
    for step in range(1, 57):
        simulation.step(0.01)
        if (buffer := simulation["rig/top"].latest()).has_data:
            arrivals[step] = buffer.index, round(buffer.time_s, 6), round(buffer.end_s, 6)
    assert arrivals == {35: (0, 0, 0.1), 45: (1, 0.1, 0.2), 55: (2, 0.2, 0.3)}
    with pytest.raises(ss.InputError, match="Test has_data first"):
        simulation["rig/top"].latest()["xyz"]
    simulation.step(1)
    assert simulation["rig/top"].latest().index == 12


def test_arrays_have_chronos_shapes_and_are_neither_copied_nor_overwritten():
    simulation = rig()
    simulation.step(0.1)
    top, left, right, imu, gps = (
        simulation[f"rig/{n}"].latest() for n in ("top", "left", "right", "imu", "gps")
    )
    arrays = [
        top.data,
        top["range"],
        top["range_image"],
        left.data,
        left["depth"],
        left["flow"],
        imu.data,
        gps.data,
    ]
    assert [array.shape for array in arrays] == [
        (1, 80, 3), (1, 80, 1), (4, 20, 1), (6, 8, 3), (6, 8, 1), (6, 8, 2), (6,), (3,),
    ]  # fmt: skip
    assert np.shares_memory(left["depth"], left.sample.depth) and left.time_s == right.time_s
    assert np.array_equal(top.data[0], simulation["rig/top"].sample(0).xyz)
    copies = [array.copy() for array in arrays]
    for _ in range(5):
        simulation.step(0.1)
    assert all(map(np.array_equal, arrays, copies))


def test_a_request_takes_so_many_frames_and_no_more():
    simulation, taken = rig(), []
    eye = simulation["rig/left"]
    eye.filters.append(lambda frame: taken.append(frame.time_s) or frame)
    eye.request(0)
    simulation.step(0.25)
    eye.request(2)
    assert not taken
    for _ in range(5):
        simulation.step(0.1)
    assert taken == [0.3, 0.4] and eye.latest().index == 4


def test_a_capture_of_some_frames_is_a_recording(tmp_path):
    simulation = rig()
    simulation.step(0.25)
    with ss.Capture(simulation, tmp_path, ["rig/top", "rig/left", "rig/gps"], frames=2) as capture:
        while not capture.is_done:
            simulation.step(0.03)
        assert not simulation["rig/left"].latest().data.flags.writeable
    recording = ss.open_recording(tmp_path)
    times_s = {path: [sample.time_s for sample in stream] for path, stream in recording.items()}
    assert times_s == {"rig/top": [0.2, 0.3], "rig/left": [0.3, 0.4], "rig/gps": [0.3, 0.4]}
    assert np.array_equal(recording["rig/top"][1].xyz, simulation["rig/top"].sample(3).xyz)
    assert recording.trajectory("rig").at([0.2, 0.4])[:, 0, 3] == pytest.approx([0.2, 0.4])
    assert (tmp_path / "report.html").is_file()


@pytest.mark.parametrize(("when_full", "written"), [("drop", 3), ("wait", 10)])
def test_a_slow_disk_drops_or_waits_as_chosen(tmp_path, monkeypatch, when_full, written):
    is_writing, may_go_on, write_npz = threading.Event(), threading.Event(), writing.write_npz

    def slowly(*arguments):
        is_writing.set()
        assert may_go_on.wait(60)
        write_npz(*arguments)

    monkeypatch.setattr(writing, "write_npz", slowly)
    simulation = rig()
    with ss.Capture(
        simulation, tmp_path, ["rig/top"], when_full=when_full, queue_size=2
    ) as capture:
        simulation.step(0.1)
        assert is_writing.wait(60)
        simulation.step(0.2)  # returns while the first is still being written
        if when_full == "wait":
            threading.Timer(0.2, may_go_on.set).start()
        simulation.step(0.7)
        may_go_on.set()
    stream = ss.open_recording(tmp_path)["rig/top"]
    assert [sweep.time_s for sweep in stream] == [index / 10 for index in range(written)]
    assert capture.dropped["rig/top"] == stream.facts["dropped"] == 10 - written


def assert_whole_up_to(folder, count):
    stream = ss.open_recording(folder)["rig/top"]
    assert [len(sweep.range) for sweep in stream[:count]] == [80] * count
    assert len(list(folder.glob("rig/top/*"))) == count and not list(folder.rglob("*.partial"))
    assert not ss.open_recording(folder).manifest["complete"]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda: 1 / 0, "failed with ZeroDivisionError"),
        (lambda: None, "gave a NoneType. Return a Sweep"),
    ],
)
def test_a_failing_filter_stops_the_run_and_leaves_earlier_samples_whole(tmp_path, fault, message):
    def mine(sweep):
        return sweep if sweep.time_s < 0.35 else fault()

    simulation = rig()
    simulation["rig/top"].filters += [ss.filters.noise(0.1), mine]
    with pytest.raises(ss.FilterError, match=rf"'rig/top', filter 2 \(mine\), sample 4: {message}"):
        ss.record(simulation, tmp_path)
    assert_whole_up_to(tmp_path, 4)


def test_a_filter_that_does_not_fit_its_sensor_says_so():
    lidar = rig()["rig/top"]
    lidar.filters.append(ss.filters.noise(1, "depth"))
    with pytest.raises(ss.InputError, match=r"filter 1 \(noise\).*no measurement 'depth'"):
        lidar.sample(0)


def test_a_disk_that_takes_no_more_stops_the_run_and_leaves_earlier_samples_whole(tmp_path):
    simulation, limits = rig(), resource.getrlimit(resource.RLIMIT_FSIZE)
    simulation["rig/top"].sample(0)
    simulation["rig/top"].filters.append(
        lambda s: s.replace(big=np.ones(10**6)) if s.time_s == 0.3 else s
    )
    resource.setrlimit(resource.RLIMIT_FSIZE, (4 * 10**6, limits[1]))
    try:
        with pytest.raises(
            ss.OutputError, match=r"000003\.npz: cannot be written .* Free some space"
        ):
            ss.record(simulation, tmp_path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert_whole_up_to(tmp_path, 3)


def test_kitti_pairs_the_sweeps_and_frames_of_a_late_capture_by_their_times(tmp_path):
    simulation = rig()
    simulation.step(0.25)
    with ss.Capture(simulation, tmp_path / "live"):
        simulation.step(0.3)
    ss.export(tmp_path / "live", "kitti", tmp_path / "kitti")
    assert np.loadtxt(tmp_path / "kitti/sequences/00/times.txt").tolist() == [0.3, 0.4]
    assert len(list(tmp_path.glob("kitti/sequences/00/image_?/*.png"))) == 4

    track = tmp_path / "live/rig/trajectory.tum"
    track.write_text("".join(track.read_text().splitlines(True)[:9]))
    with pytest.raises(ss.InputError, match=r"trajectory\.tum: ends before"):
        ss.export(tmp_path / "live", "rosbag2", tmp_path / "bag")


@pytest.mark.parametrize(
    ("name", "spoil", "fault"),
    [
        ("top", lambda s: s.replace(xyz=s.xyz[:10]), "xyz has not a row"),
        ("top", lambda s: s.select(np.array([70, 3])), "times do not ascend"),
        ("left", lambda s: s.replace(color=s.color[:2]), "passes differ in size"),
    ],
)
def test_a_filter_may_not_leave_arrays_that_do_not_fit(name, spoil, fault):
    sensor = rig()[f"rig/{name}"]
    sensor.filters.append(spoil)
    with pytest.raises(ss.FilterError, match=fault):
        sensor.sample(0)
