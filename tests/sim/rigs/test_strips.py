"""Survey flights, and the LAS files of their scans."""

import laspy
import numpy as np
import pyproj
import pytest

import sensorscape as ss

from support.commands import write_small_scenario
from support.worlds import StillWorld, box, simulate

SURVEY = """
terrain = { elevation = "heights.tif" }

[[rig]]
name = "plane"
strips = { pulses_per_m2 = 2, height_m = 30 }
scanner = { name = "s", pulse_rate_hz = 4000, scan_rate_hz = 100 }
"""
ORIGIN_M = (500_000, 5_200_000, 300)


class Field(StillWorld):
    def __init__(self, *others):
        ground = box((0, 0, -0.5), (4000, 4000, 1), semantic=2)
        super().__init__(ground, *others, georeference=ss.Georeference("EPSG:32632", ORIGIN_M))

    def ground_height_m(self, places_m):
        return np.where(np.abs(places_m).max(axis=1) < 2000, 0.0, np.nan)

    def ground_bounds_m(self):
        return np.array([[-100.0, -150], [100, 150]])


def survey(world=None, scanner=(), duration_s=1.0, **strips):
    figures = {"pulse_rate_hz": 5000, "scan_rate_hz": 25, "sub_rays": 1, "rate_hz": 0.5}
    sensors = [ss.ScannerSettings(name="s", **figures | dict(scanner))]
    strips = ss.StripSettings(**{"pulses_per_m2": 1, "height_m": 100} | strips)
    options = {"duration_s": duration_s, "waypoints_m": (), "strips": strips, "scanner": sensors}
    return simulate(world or Field(), **options)


def points_of(simulation):
    scanner = simulation["rig/s"]
    sweeps = list(map(scanner.sample, range(scanner.count(simulation.rigs["rig"].duration_s + 3))))
    columns = [np.column_stack([sweep.xyz_world(), sweep.strip]) for sweep in sweeps]
    return np.concatenate(columns).T


@pytest.mark.parametrize(
    ("scanner", "strips"),
    [({}, {}), ({"model": "als50"}, {"overlap": 0.6, "heading_deg": 0}), ({}, {"height_m": 900}),
     ({"model": "vq880g"}, {"heading_deg": 270}), ({"model": "vux1uav"}, {"height_m": 60}),
     ({}, {"heading_deg": 35})],
)  # fmt: skip
def test_the_area_gets_the_wanted_density_without_gaps(scanner, strips):
    x, y, _, _ = points_of(survey(scanner=scanner, **strips))
    counts = np.histogram2d(x, y, (10, 15), [[-100, 100], [-150, 150]])[0]
    assert counts.mean() / 20**2 == pytest.approx(1, rel=0.04)
    assert counts.min() / 20**2 > 0.3


def test_strips_overlap_as_asked_and_the_laser_is_off_between_them():
    x, y, _, strip = points_of(survey(overlap=0.25))
    swath_m = 2 * 100 * np.tan(np.radians(30))
    assert np.unique(strip).tolist() == [1, 2, 3, 4] and np.abs(x).max() < 100.01
    assert y[strip == 1].max() - y[strip == 2].min() == pytest.approx(0.25 * swath_m, abs=1)
    assert x[strip == 1][0] < 0 < x[strip == 2][0]


def test_the_flight_is_smooth_and_faces_forward():
    path, step_s = survey().rigs["rig"], 1e-3
    poses = path(np.arange(0, path.duration_s + 2, step_s))
    velocities = np.diff(poses[:, :3, 3], axis=0) / step_s
    assert np.abs(np.diff(velocities / step_s, 2, axis=0)).max() < 0.1  # no jump in acceleration
    headings = velocities / np.linalg.norm(velocities, axis=1, keepdims=True)
    assert np.allclose(headings, poses[1:, :3, 0], atol=1e-3)


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"scanner": {"model": "vz400"}}, "sweeps no ground"), ({"height_m": 9000}, "fly lower"),
     ({"pulses_per_m2": 0.001}, "needs a speed"), ({"bounds_m": (3e3, 0, 4e3, 9)}, "no ground"),
     ({"bounds_m": (5, 0, 0, 5)}, "has no area")],
)  # fmt: skip
def test_a_survey_that_cannot_be_flown_is_refused(options, cause):
    with pytest.raises(ss.InputError, match=cause):
        survey(**options)


def test_lines_far_apart_give_a_warning_whose_advice_evens_them_out():
    with pytest.warns(ss.SensorscapeWarning, match="lines lie") as caught:
        survey(scanner={"pulse_rate_hz": 40_000})
    advised_hz = float(str(caught[0].message).split()[-1].rstrip("."))
    speed_m_s = survey(scanner={"pulse_rate_hz": advised_hz}).rigs["rig"].speed_m_s
    assert speed_m_s / 25 == pytest.approx(115.5 * 25 / advised_hz, rel=0.1)


@pytest.mark.blender
def test_a_scene_lasts_as_long_as_its_strips_until_its_user_chooses(scene, tmp_path):
    scenario = write_small_scenario(tmp_path, SURVEY)
    ss.build_scene(scenario)
    with ss.open_simulation() as simulation:
        assert simulation.rigs["plane"].count == 2
        assert 0 <= simulation.scenario.duration_s - simulation.rigs["plane"].duration_s < 0.1
    assert ss.save_scenario(tmp_path / "saved.toml").duration_s == 1
    ss.run(scenario, tmp_path / "out")
    points = sum(len(sweep.range) for sweep in ss.open_recording(tmp_path / "out")["plane/s"])
    assert points == pytest.approx(2 * 60 * 40, rel=0.05)
    assert f"{points:,} points" in (tmp_path / "out/report.html").read_text("utf-8")
    with pytest.warns(ss.SensorscapeWarning, match="ends the run before"):
        ss.build_scene(write_small_scenario(tmp_path, "duration_s = 2" + SURVEY))


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    world = Field(box((0, -100, 10), (60, 60, 1), instance=5, semantic=10))
    world.classes["Building"] = 10
    scanner = {"model": "als50", "sub_rays": 7, "beam_divergence_mrad": 20}
    folder = tmp_path_factory.mktemp("survey")
    ss.record(survey(world, scanner, duration_s=36), folder)
    return ss.open_recording(folder)


def test_a_las_file_has_what_surveyors_read(recording, tmp_path):
    ss.export(recording, "laz", tmp_path / "a.laz", start_time_s=1_700_000_000)
    cloud, sweeps = laspy.read(tmp_path / "a.laz"), recording["rig/s"][:]

    def column(name):
        return np.concatenate([sweep[name] for sweep in sweeps])

    assert cloud.header.parse_crs().to_epsg() == 32632
    assert set(cloud.point_source_id.tolist()) == {1, 2}
    assert np.array_equal(cloud.classification, np.where(cloud.z > 305, 6, 2))
    assert np.array_equal(cloud.return_number, column("return_number"))
    assert cloud.header.number_of_points_by_return[1] == np.sum(cloud.return_number == 2) > 0
    assert np.array_equal(cloud.scan_direction_flag, column("scan_direction"))
    assert np.array_equal(cloud.edge_of_flight_line, column("edge_of_line"))
    assert np.allclose(0.006 * cloud.scan_angle, column("scan_angle_deg"), atol=0.0031)
    assert np.array_equal(cloud.echo_width_ns, column("echo_width_ns"))
    # 14 November 2023, 22:13:20 UTC is second 252,818 of GPS week 2288.
    assert cloud.header.global_encoding.gps_time_type == laspy.header.GpsTimeType.STANDARD
    assert cloud.gps_time[0] + 1e9 == pytest.approx(2288 * 604_800 + 252_818, abs=1e-3)


@pytest.mark.parametrize(
    ("crs", "unit_m"), [("EPSG:3857", 1), ("EPSG:4326", 1), ("EPSG:25832+6360", 1200 / 3937)]
)
def test_a_las_file_can_be_in_another_crs(recording, tmp_path, crs, unit_m):
    ss.export(recording, "laz", tmp_path / "a.laz", crs=crs)
    cloud = laspy.read(tmp_path / "a.laz")
    back = pyproj.Transformer.from_crs(cloud.header.parse_crs(), 32632, always_xy=True)
    found_m = np.transpose(
        [*back.transform(np.array(cloud.x), np.array(cloud.y)), unit_m * np.array(cloud.z)]
    )
    true_m = np.concatenate([sweep.xyz_world() for sweep in recording["rig/s"]]) + ORIGIN_M
    assert np.abs(found_m - true_m).max() < 2e-3


def test_an_unknown_crs_is_refused(recording, tmp_path):
    with pytest.raises(ss.InputError, match="'EPSG:1' is not known"):
        ss.export(recording, "laz", tmp_path / "a.laz", crs="EPSG:1")
    assert not list(tmp_path.iterdir())
