"""One recording through every format, read back by that format's own readers."""

import csv
import json
import sqlite3
from contextlib import closing

import laspy
import numpy as np
import pytest
import yaml
from PIL import Image
from rosbags.highlevel import AnyReader

import sensorscape as ss
from sensorscape.sim.geometry.poses import matrices_of
from sensorscape.sim.rays import Batch

from support import files_in
from support.commands import facts_of, sensorscape
from support.gas import write_logs
from support.worlds import CUBE, ChangingWorld, StillWorld, box, simulate

UTM = ss.Georeference("EPSG:32632", (560_000.0, 6_700_000.0, 420.0))
PLANT = 2**31 + 77
THINGS = (
    box((0, 0, -2), (60, 60, 1), instance=12, semantic=2),
    box((6, 1, 0), (1, 1, 40), instance=PLANT),
    box((5, -1, 0), 1, instance=70_000),
)


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """The scene is empty for its second sweep and frame."""
    folder = tmp_path_factory.mktemp("exports")
    world = ChangingWorld(lambda time_s: () if 0.1 <= time_s < 0.2 else THINGS)
    world.georeference = UTM
    passes = ("color", "depth", "instance", "semantic")
    eye = {"size_px": (40, 30), "passes": passes, "renderer": "preview"}
    tilted = {"offset_m": (0, 0, 0.3), "rotation_deg": (0, 5, 0)}
    simulation = simulate(
        world, duration_s=0.3, name="my rig", waypoints_m=[(0, 0, 0), (9, 3, 0)],
        gas=[ss.GasSettings(logs=write_logs(folder / "gas"))],
        lidar=[ss.LidarSettings(name="top", lag_s=0.02, **tilted)],
        camera=[
            ss.CameraSettings(name="a right", offset_m=(0.2, -0.1, 0), **eye),
            ss.CameraSettings(name="left", offset_m=(0.2, 0.1, 0), **eye),
        ],
        imu=[ss.ImuSettings(name="imu")], gnss=[ss.GnssSettings(name="gps")],
        magnetometer=[ss.MagnetometerSettings(name="compass")],
        pid=[ss.PidSettings(name="nose")], anemometer=[ss.AnemometerSettings(name="vane")],
    )  # fmt: skip
    ss.record(simulation, folder / "recording")
    recording = ss.open_recording(folder / "recording")
    assert [bool(len(sweep.range)) for sweep in recording["my rig/top"]] == [True, False, True]
    return recording


def read_bag(folder):
    """By topic, the times of logging and the messages."""
    topics = {}
    with AnyReader([folder]) as bag:
        for connection, time_ns, data in bag.messages():
            topics.setdefault(connection.topic, []).append(
                (time_ns, bag.deserialize(data, connection.msgtype))
            )
    return topics


def points_in(cloud):
    types = {2: "u1", 4: "<u2", 6: "<u4", 7: "<f4"}
    layout = {
        "names": [field.name for field in cloud.fields],
        "formats": [types[field.datatype] for field in cloud.fields],
        "offsets": [field.offset for field in cloud.fields],
        "itemsize": cloud.point_step,
    }
    assert cloud.is_dense and cloud.row_step == cloud.width * cloud.point_step == len(cloud.data)
    return np.frombuffer(cloud.data, layout)


def numbers(message, names="xyz"):
    return [getattr(message, name) for name in names]


def matrix_of(stamped):
    parts = numbers(stamped.transform.translation), numbers(stamped.transform.rotation, "xyzw")
    return matrices_of(*(np.array(part)[:, None] for part in parts))[0]


@pytest.fixture(scope="module")
def bag(recording):
    out = recording.folder.with_name("bag")
    assert facts_of("export", recording.folder, "--to", "rosbag2", "--out", out)["samples"] == 93
    assert sorted(path.name for path in out.iterdir()) == ["bag.mcap", "metadata.yaml"]
    return read_bag(out)


def test_a_bag_has_the_sweeps_with_velodynes_fields(recording, bag):
    for sweep, (logged_ns, cloud) in zip(
        recording["my rig/top"], bag["/my_rig/top/points"], strict=True
    ):
        points = points_in(cloud)
        assert (cloud.header.stamp.nanosec, logged_ns) == (
            round(sweep.time_s * 1e9),
            round(sweep.time_s * 1e9) + 120e6,
        )
        assert np.array_equal(np.column_stack([points[axis] for axis in "xyz"]), sweep.xyz)
        for name in ("intensity", "ring", "time", "instance", "semantic"):
            assert (
                np.array_equal(points[name], sweep[name])
                and points[name].dtype == sweep[name].dtype
            )


def test_a_bag_has_the_pictures_and_a_stereo_pairs_projection(recording, bag):
    for index, frame in enumerate(recording["my rig/a right"]):
        for topic, name, encoding in (
            ("image_raw", "color", "rgb8"),
            ("depth", "depth", "32FC1"),
            ("instance", "instance", "32SC1"),
        ):
            _, image = bag[f"/my_rig/a_right/{topic}"][index]
            assert (image.encoding, image.width, image.height) == (encoding, 40, 30)
            assert image.data.tobytes() == frame[name].tobytes()
    left, right = (bag[f"/my_rig/{name}/camera_info"][0][1] for name in ("left", "a_right"))
    assert np.array_equal(left.k, frame.K.ravel())
    assert (left.p[3], right.p[3]) == pytest.approx((0, -0.2 * frame.K[0, 0]))


def test_a_stereo_pairs_baseline_is_applied_once(recording, bag):
    ((_, static),) = bag["/tf_static"]
    mounts = {mount.child_frame_id: matrix_of(mount) for mount in static.transforms}
    on_rig = np.array([3, 0.4, -0.2, 1])
    for name, side_m in (("left", 0.1), ("a_right", -0.1)):
        info, color, labels, depth = (
            bag[f"/my_rig/{name}/{topic}"][0][1]
            for topic in ("camera_info", "image_raw", "instance", "depth")
        )
        u, v, w = info.p.reshape(3, 4) @ np.linalg.inv(mounts[info.header.frame_id]) @ on_rig
        expected = info.k.reshape(3, 3) @ (side_m - 0.4, 0.2, 2.8) / 2.8
        assert (u / w, v / w) == pytest.approx(expected[:2])
        assert color.header == labels.header == info.header
        assert depth.header.frame_id == f"my_rig/{name}"


@pytest.mark.parametrize("ideal", [False, True])
def test_no_covariance_is_zero_which_ros_reads_as_unknown(tmp_path, ideal):
    world = StillWorld()
    world.georeference = UTM
    simulation = simulate(
        world, duration_s=0.02, ideal=ideal,
        imu=[ss.ImuSettings(name="imu", rate_hz=100, accel_noise=0.02, gyro_noise=0.003)],
        magnetometer=[ss.MagnetometerSettings(name="compass", noise_ut=2)],
        gnss=[ss.GnssSettings(name="gps", noise_m=(3, 3), drift_m=(4, 4))],
    )  # fmt: skip
    ss.record(simulation, tmp_path / "in")
    ss.export(tmp_path / "in", "rosbag2", tmp_path / "bag")
    bag = read_bag(tmp_path / "bag")
    for topic, field, sigma, exact_sigma in (
        ("imu/data", "orientation", 1e-6, 1e-6),
        ("imu/data", "linear_acceleration", 0.2, 1e-6),
        ("imu/data", "angular_velocity", 0.03, 1e-6),
        ("compass/mag", "magnetic_field", 2e-6, 1e-12),
        ("gps/fix", "position", 5, 1e-6),
    ):
        found = getattr(bag[f"/rig/{topic}"][0][1], f"{field}_covariance").reshape(3, 3)
        np.testing.assert_allclose(found, np.eye(3) * (exact_sigma if ideal else sigma) ** 2)


def test_a_sqlite_bag_has_the_same_messages_in_the_form_that_humble_reads(recording, tmp_path):
    out = tmp_path / "run #2 at 50%41" / "bag #1"
    facts_of("export", recording.folder, "--to", "rosbag2", "--storage", "sqlite3", "--out", out)
    written = sorted(path for path in tmp_path.rglob("*") if path.is_file())
    assert written == [out / "bag #1.db3", out / "metadata.yaml"]
    metadata = yaml.safe_load(written[1].read_text())["rosbag2_bagfile_information"]
    assert metadata["storage_identifier"] == "sqlite3"
    assert metadata["relative_file_paths"] == ["bag #1.db3"]
    topics = [entry["topic_metadata"] for entry in metadata["topics_with_message_count"]]
    profiles = {topic["name"]: topic["offered_qos_profiles"] for topic in topics}
    (latched,) = yaml.safe_load(profiles["/tf_static"])  # Humble needs text that holds numbers
    assert (latched["reliability"], latched["durability"]) == (1, 1)

    ss.export(recording, "rosbag2", tmp_path / "mcap")
    with AnyReader([tmp_path / "mcap"]) as bag, closing(sqlite3.connect(written[0])) as database:
        expected = [(c.topic, c.msgtype, ns, bytes(data)) for c, ns, data in bag.messages()]
        rows = database.execute(
            "SELECT name, type, timestamp, data FROM messages JOIN topics ON topic_id = topics.id"
        )
        assert sorted(rows) == sorted(expected)
    with pytest.raises(ss.InputError, match="Did you mean 'sqlite3'"):
        ss.export(recording, "rosbag2", tmp_path / "other", storage="sqlite")


def test_a_sqlite_bag_that_does_not_fit_leaves_nothing(recording, tmp_path):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with pytest.raises(ss.OutputError, match=r"bag: cannot be written .* Free some space"):
            ss.export(recording, "rosbag2", tmp_path / "bag", storage="sqlite3")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(tmp_path.iterdir())


def test_a_bags_transforms_place_every_sensor(recording, bag):
    ((_, mounts),) = bag["/tf_static"]
    mounts = {mount.child_frame_id: mount for mount in mounts.transforms}
    (rig,) = next(message.transforms for time_ns, message in bag["/tf"] if time_ns == 200e6)
    assert (rig.header.frame_id, rig.child_frame_id) == (
        "map",
        mounts["my_rig/top"].header.frame_id,
    )
    for name in ("top", "left"):
        placed = matrix_of(rig) @ matrix_of(mounts[f"my_rig/{name}"])
        np.testing.assert_allclose(
            placed, recording[f"my rig/{name}"][2].world_from_sensor, atol=1e-7
        )
    assert bag["/clock"][-1][1].clock.nanosec == 320e6


def test_a_bag_has_the_readings(recording, bag):
    def last(name, topic):
        assert len(bag[f"/my_rig/{name}/{topic}"]) == len(recording[f"my rig/{name}"])
        return recording[f"my rig/{name}"][-1], bag[f"/my_rig/{name}/{topic}"][-1][1]

    reading, message = last("imu", "data")
    assert numbers(message.linear_acceleration) == [reading[f"accel_{a}_m_s2"] for a in "xyz"]
    assert numbers(message.angular_velocity) == [reading[f"gyro_{a}_rad_s"] for a in "xyz"]
    assert message.orientation.z == pytest.approx(np.sin(np.arctan2(3, 9) / 2))
    reading, message = last("gps", "fix")
    assert (message.latitude, message.longitude) == (reading.latitude_deg, reading.longitude_deg)
    reading, message = last("compass", "mag")
    assert message.magnetic_field.z == pytest.approx(reading.field_z_ut * 1e-6)
    for name, column in (("nose", "reading_ppm"), ("vane", "speed_m_s")):
        reading, message = last(name, column)
        assert message.data == reading[column] > 0


@pytest.mark.parametrize("layout", ["ouster", "livox"])
def test_other_makers_point_fields(recording, tmp_path, layout):
    ss.export(recording, "rosbag2", tmp_path, ["my rig/top"], points=layout, start_time_s=1.7e9)
    clouds = read_bag(tmp_path)["/my_rig/top/points"]
    for sweep, (_, cloud) in zip(recording["my rig/top"], clouds, strict=True):
        if layout == "livox":
            assert (cloud.timebase, cloud.point_num) == (
                17 * 10**17 + round(sweep.time_s * 1e9),
                len(sweep.ring),
            )
            rows = [numbers(point, ("offset_time", "z", "line")) for point in cloud.points]
        else:
            points = points_in(cloud)
            assert {"reflectivity", "noise", "ambient"} < set(points.dtype.names) and points[
                "ring"
            ].dtype == "u1"
            assert points["range"] / 1000 == pytest.approx(sweep.range, abs=1e-5)
            rows = points[["t", "z", "ring"]].tolist()
        expected = np.column_stack(
            [np.rint(sweep.time.astype(float) * 1e9), sweep.xyz[:, 2], sweep.ring]
        )
        assert np.array_equal(np.reshape(rows, (-1, 3)), expected)


def table(path, key, value):
    with path.open() as stream:
        return {0: 0} | {int(row[key]): int(row[value]) for row in csv.DictReader(stream)}


def test_kitti_holds_points_labels_poses_and_pictures(recording, tmp_path):
    assert ss.export(recording.folder, "kitti", tmp_path) == 9
    folder, sweeps = tmp_path / "sequences" / "00", recording["my rig/top"]
    lines = (line.split(": ") for line in (folder / "calib.txt").read_text().splitlines())
    calib = {
        name: np.vstack([np.array(row.split(), float).reshape(3, 4), [0, 0, 0, 1]])
        for name, row in lines
    }
    instances, classes = (
        table(folder / "instances.csv", "label", "instance"),
        table(tmp_path / "classes.csv", "label", "semantic"),
    )
    assert instances[12] == 12 and classes[72] == 2 and {PLANT, 70_000} < set(instances.values())
    assert np.loadtxt(folder / "times.txt").tolist() == [0, 0.1, 0.2]
    for index, (sweep, row) in enumerate(
        zip(sweeps, np.loadtxt(tmp_path / "poses" / "00.txt"), strict=True)
    ):
        points = np.fromfile(folder / f"velodyne/{index:06}.bin", "<f4").reshape(-1, 4)
        labels = np.fromfile(folder / f"labels/{index:06}.label", "<u4").tolist()
        assert [instances[label >> 16] for label in labels] == sweep.instance.tolist()
        assert [classes[label & 0xFFFF] for label in labels] == sweep.semantic.tolist()
        assert np.array_equal(points[:, 3], sweep.intensity)
        points[:, 3] = 1
        from_first = (
            np.linalg.inv(calib["Tr"]) @ np.vstack([row.reshape(3, 4), [0, 0, 0, 1]]) @ calib["Tr"]
        )
        np.testing.assert_allclose(
            (points @ (sweeps[0].world_from_sensor @ from_first).T)[:, :3],
            sweep.xyz_world(),
            atol=1e-4,
        )
    for number, name in ((2, "left"), (3, "a right")):
        frame = recording[f"my rig/{name}"][2]
        assert np.array_equal(Image.open(folder / f"image_{number}/000002.png"), frame.color)
        u, v, w, _ = (
            calib[f"P{number}"]
            @ calib["Tr"]
            @ np.linalg.inv(sweep.world_from_sensor)
            @ [*frame.xyz_world()[25, 7], 1]
        )
        assert (u / w, v / w) == pytest.approx((7, 25), abs=1e-3)


def test_kitti_takes_a_table_a_sweep_when_a_sequence_has_too_many_ids(tmp_path):
    def crowd(time_s):
        yaw, up = np.meshgrid(
            np.arange(400) / 400 * 2 * np.pi, np.radians(np.linspace(-15, 15, 100))
        )
        places = 50 * np.column_stack(
            [f.ravel() for f in (np.cos(yaw) * np.cos(up), np.sin(yaw) * np.cos(up), np.sin(up))]
        )
        placed = np.dstack([np.tile(0.1 * np.eye(3), (40_000, 1, 1)), places]).astype(np.float32)
        return [
            Batch(
                CUBE, placed, np.arange(40_000, dtype=np.uint32) + np.uint32(2**31 + 10**6 * time_s)
            )
        ]

    lidar = ss.LidarSettings(name="top", model="grid", columns=400, beams=100, window_s=0)
    ss.record(simulate(ChangingWorld(crowd), duration_s=0.2, lidar=[lidar]), tmp_path / "in")
    ss.export(tmp_path / "in", "kitti", tmp_path / "out")
    instances = table(tmp_path / "out/sequences/00/instances/000001.csv", "label", "instance")
    labels = np.fromfile(tmp_path / "out/sequences/00/labels/000001.label", "<u4") >> 16
    assert [instances[n] for n in labels.tolist()] == ss.open_recording(tmp_path / "in")["rig/top"][
        1
    ].instance.tolist()


@pytest.mark.judge
def test_pycocotools_reads_the_masks_and_boxes(recording, tmp_path):
    masks, coco = (pytest.importorskip(f"pycocotools.{name}") for name in ("mask", "coco"))
    ss.export(recording, "coco", tmp_path, ["my rig/left"])
    data = coco.COCO(tmp_path / "annotations.json")
    assert {entry["name"]: entry["id"] for entry in data.cats.values()} == recording.classes
    for image, frame in zip(data.imgs.values(), recording["my rig/left"], strict=True):
        assert np.array_equal(Image.open(tmp_path / "images" / image["file_name"]), frame.color)
        painted = np.zeros((2, 30, 40), np.int64)
        for entry in data.imgToAnns[image["id"]]:
            painted += np.multiply.outer(
                (entry["instance_id"], entry["category_id"]), data.annToMask(entry)
            )
            assert masks.toBbox(entry["segmentation"]).tolist() == entry["bbox"]
            assert masks.area(entry["segmentation"]) == entry["area"]
        assert np.array_equal(painted, [frame.instance, frame.semantic])
    assert len(data.anns) == 6


@pytest.mark.parametrize("out", ["all.laz", "clouds"])
def test_laspy_reads_all_sweeps_on_the_map(recording, tmp_path, out):
    ss.export(recording, "laz", tmp_path / out)
    cloud, sweeps = laspy.read(next(tmp_path.rglob("*.laz"))), list(recording["my rig/top"])
    assert cloud.header.parse_crs().to_epsg() == 32632
    expected = np.concatenate([sweep.xyz_world() for sweep in sweeps]) + UTM.origin_m
    np.testing.assert_allclose(cloud.xyz, expected, rtol=0, atol=6e-5)
    for name in ("instance", "semantic", "ring", "range"):
        assert np.array_equal(cloud[name], np.concatenate([sweep[name] for sweep in sweeps]))
    assert cloud.gps_time == pytest.approx(
        np.concatenate([s.time_s + s.time for s in sweeps]), abs=1e-7
    )
    assert dict(zip(cloud.instance.tolist(), cloud.classification.tolist(), strict=True)) == {
        12: 2,
        PLANT: 5,
        70_000: 1,
    }


def test_a_recording_of_nothing_exports_and_one_without_a_camera_is_no_coco(tmp_path):
    ss.record(
        simulate(StillWorld(), duration_s=0.1, lidar=[ss.LidarSettings(name="top")]),
        tmp_path / "in",
    )
    for to in ("laz", "kitti", "rosbag2"):
        assert ss.export(tmp_path / "in", to, tmp_path / to) == 1
    assert not len(laspy.read(tmp_path / "laz/rig/top.laz"))
    with pytest.raises(ss.InputError, match="coco needs a camera"):
        ss.export(tmp_path / "in", "coco", tmp_path / "coco")


@pytest.mark.parametrize("to", ["rosbag2", "kitti", "laz"])
def test_a_damaged_or_unfinished_recording_leaves_no_export(tmp_path, to):
    ss.record(
        simulate(StillWorld(*THINGS), duration_s=0.3, lidar=[ss.LidarSettings(name="top")]),
        tmp_path / "in",
    )
    (tmp_path / "in/rig/top/000002.npz").write_bytes(b"PK")
    before = files_in(tmp_path)
    result = sensorscape("export", "in", "--to", to, "--out", "out", cwd=tmp_path)
    assert result.returncode == 2 and "000002.npz: is damaged" in result.stderr
    assert files_in(tmp_path) == before and not (tmp_path / "out").exists()
    manifest = tmp_path / "in/manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"complete": False}))
    with pytest.raises(ss.InputError, match="is unfinished"):
        ss.export(tmp_path / "in", to, tmp_path / "out")
