"""Makers' files, read here by plain parsers and checked against the points that come out."""

import json

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from sensorscape import CameraSettings, InputError, LidarSettings, load_scenario
from sensorscape.sim.geometry.lenses import Lens
from sensorscape.sim.sensors.lidar.calibrations import read_calibration

from support.worlds import StillWorld, room, simulate


def sweep_of(model, **settings):
    lidar = LidarSettings(name="top", model=model, ideal=True, **settings)
    return simulate(StillWorld(room()), lidar=[lidar])["rig/top"].sample(0)


def assert_beams(sweep, elevations_deg, yaws_deg, starts_m=(0, 0, 0)):
    """`yaws_deg` gives the points' yaws from their beams' places in the file."""
    beam = np.argsort(elevations_deg)[sweep.ring]
    assert set(beam) == set(range(len(elevations_deg)))
    x, y, z = (sweep.xyz - starts_m).T
    assert np.degrees(np.arctan2(z, np.hypot(x, y))) == pytest.approx(
        np.array(elevations_deg)[beam], abs=1e-3
    )
    assert np.abs((np.degrees(np.arctan2(y, x)) - yaws_deg(beam) + 180) % 360 - 180).max() < 1e-3
    return beam


@pytest.mark.parametrize("is_preset", [False, True])
def test_a_velodyne_yaml(calibrations, is_preset):
    path = calibrations / "velodyne_vlp32c.yaml"
    lasers = yaml.safe_load(path.read_text())["lasers"]
    up, azimuth = np.degrees(
        [(laser["vert_correction"], laser["rot_correction"]) for laser in lasers]
    ).T
    sweep = sweep_of("vlp32c" if is_preset else path)
    beam = assert_beams(sweep, up, lambda beam: azimuth[beam] - 3600 * sweep.time)
    assert beam[:32].tolist() == list(range(32))
    assert sweep.time[:33] * 1e6 == pytest.approx([*(np.arange(32) // 2 * 2.304), 55.296], abs=1e-3)


@pytest.mark.parametrize("name", ["ouster_os0_128_nested.json", "ouster_os1_32_flat.json"])
def test_an_ouster_json(calibrations, name):
    root = json.loads((calibrations / name).read_text())
    beams, lidar = root.get("beam_intrinsics", root), root.get("lidar_intrinsics", root)
    sweep = sweep_of(calibrations / name, range_image=True)
    heading = np.pi - 2 * np.pi * 10 * sweep.time.astype(float)
    ahead_m, up_m = (
        beams["lidar_origin_to_beam_origin_mm"] / 1e3,
        lidar["lidar_to_sensor_transform"][11] / 1e3,
    )
    starts_m = np.column_stack(
        [ahead_m * np.cos(heading), ahead_m * np.sin(heading), 0 * heading + up_m]
    )
    azimuth = np.array(beams["beam_azimuth_angles"])
    beam = assert_beams(
        sweep, beams["beam_altitude_angles"], lambda b: np.degrees(heading) - azimuth[b], starts_m
    )
    assert sweep.range == pytest.approx(
        np.linalg.norm(sweep.xyz - starts_m, axis=1) + ahead_m, abs=1e-5
    )
    assert np.abs(sweep.xyz).max(axis=1) == pytest.approx(10, abs=1e-4)
    shifts = np.array(root.get("lidar_data_format", root.get("data_format"))["pixel_shift_by_row"])
    beside = (sweep.column - np.rint(sweep.time * 10240) - shifts[beam] + 512) % 1024
    assert np.ptp(beside) <= 1 and (sweep.point_image >= 0).all()


@pytest.mark.parametrize("is_preset", [False, True])
def test_a_hesai_csv(calibrations, is_preset):
    path = calibrations / "hesai_xt32_angles.csv"
    _, up, azimuth = np.loadtxt(path, delimiter=",", skiprows=1).T
    sweep = sweep_of("xt32" if is_preset else path)
    beam = assert_beams(sweep, up, lambda beam: 90 - 3600 * sweep.time - azimuth[beam])
    assert np.bincount(beam).tolist() == [2000] * 32
    assert sweep.time[beam == 2][:2] * 1e6 == pytest.approx([9.024, 59.024], abs=1e-3)


def test_a_camera_info(calibrations):
    lens = CameraSettings(name="eye", camera_info=calibrations / "ros_camera_info.yaml").load_lens()
    assert lens.intrinsics.tolist() == [[1168.68, 0, 295.015], [0, 1169.01, 252.247], [0, 0, 1]]
    assert (lens.size_px, lens.distortion[0]) == ((640, 480), -1.04482)


def lens_of(folder, model, coefficients):
    (folder / "info.yaml").write_text(
        f"{FILES['info.yaml']}\ndistortion_model: {model}\ndistortion_coefficients: {coefficients}"
    )
    return CameraSettings(name="eye", camera_info=folder / "info.yaml").load_lens()


@pytest.mark.parametrize(
    ("model", "used", "padding", "count"),
    [
        ("plumb_bob", 5, 3, 5),
        ("Plumb_Bob", 4, 0, 5),
        ("rational_polynomial", 8, 6, 8),
        ("rational_polynomial", 5, 0, 8),
        ("equidistant", 4, 1, 4),
        ("", 8, 4, 8),
    ],
)
@pytest.mark.parametrize("form", ["{{data: {}}}", "{}"])
def test_zeros_after_the_distortion_do_not_count(tmp_path, model, used, padding, count, form):
    values = [n / 100 for n in range(1, used + 1)]
    lens = lens_of(tmp_path, model, form.format(values + [0] * padding))
    assert lens.distortion == (*values, *[0] * (count - used))
    assert lens.model == (model.lower() or "rational_polynomial")


def test_settings_and_lenses_take_padded_distortion_too():
    five = (0.1, 0.2, 0.01, 0.02, 0)
    for values in (five[:4], (*five, 0, 0, 0), np.pad(five, (0, 9))):
        assert CameraSettings(name="eye", distortion=values).load_lens().distortion == five
    assert Lens((4, 4), np.eye(3), (*five, 0.3, *[0] * 8)).model == "rational_polynomial"


def test_coefficients_that_a_model_lacks_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"info\.yaml.*plumb_bob has 5 .* rational_polynomial"):
        lens_of(tmp_path, "plumb_bob", [0.1] * 8)
    with pytest.raises(InputError, match="rational_polynomial has 8"):
        lens_of(tmp_path, "rational_polynomial", [0.1] * 12)
    with pytest.raises(InputError, match="Only zeros may follow"):
        CameraSettings(name="eye", distortion=[0.1] * 8)
    with pytest.raises(InputError, match="at most 8"):
        Lens((4, 4), np.eye(3), (0.1,) * 12)


LASER = (
    "<item><px><id_>{}</id_><rotCorrection_>{}</rotCorrection_>\n<vertCorrection_>{}</vertCorrection_>"
    "<vertOffsetCorrection_>20</vertOffsetCorrection_>"
    "<horizOffsetCorrection_>2.6</horizOffsetCorrection_></px></item>\n"
)
XML = f"""<?xml version="1.0" encoding="UTF-8" standalone="yes" ?>
<!DOCTYPE boost_serialization>
<boost_serialization><DB><distLSB_>0.4</distLSB_>
<enabled_><count>3</count><item>1</item><item>1</item><item>0</item></enabled_>
<points_><count>3</count>
{LASER.format(0, -5, 4)}{LASER.format(1, 3, -7)}{LASER.format(2, 0, 0)}</points_></DB>
</boost_serialization>
"""
YAML = """lasers:
- {laser_id: 0, vert_correction: 0.1}
- {laser_id: 1, vert_correction: -0.1}
num_lasers: 2
"""
JSON = """{
\t"beam_altitude_angles": [1, -1],
\t"beam_azimuth_angles": [0, 0],
\t"lidar_mode": "512x20"
}
"""
CSV = "Channel,Elevation,Azimuth\n1,5,1\n2,-5,1\n"
INFO = (
    "image_width: 64\nimage_height: 48\ncamera_matrix:\n  data: [50, 0, 32, 0, 50, 24, 0, 0, 1]\n"
)
FILES = {"a.xml": XML, "a.yaml": YAML, "a.json": JSON, "a.csv": CSV, "info.yaml": INFO}


def test_a_velodyne_xml_gives_the_points_of_the_ros_drivers_formula(tmp_path):
    (tmp_path / "db.XML").write_text(XML, "utf-8-sig", newline="\r\n")
    sweep = sweep_of(tmp_path / "db.XML")
    up, azimuth = np.radians([[-7, 3], [4, -5]])[sweep.ring].T
    angle, level_m = (
        2 * np.pi * 10 * sweep.time - azimuth,
        sweep.range * np.cos(up) - 0.2 * np.sin(up),
    )
    ahead_m = level_m * np.cos(angle) + 0.026 * np.sin(angle)
    right_m = level_m * np.sin(angle) - 0.026 * np.cos(angle)
    up_m = sweep.range * np.sin(up) + 0.2 * np.cos(up)
    np.testing.assert_allclose(sweep.xyz, np.column_stack([ahead_m, -right_m, up_m]), atol=1e-4)
    assert read_calibration(tmp_path / "db.XML").range_step_m == 0.004


def test_a_scenarios_model_may_be_a_file_beside_it(tmp_path):
    (tmp_path / "unit.json").write_text(JSON)
    (tmp_path / "s.toml").write_text(
        '[[rig]]\nname = "r"\n[[rig.lidar]]\nname = "l"\nmodel = "unit.json"'
    )
    model = load_scenario(tmp_path / "s.toml").rig[0].lidar[0].load_model()
    assert (model.rate_hz, model.pattern.columns) == (20, 512)


def load(path):
    if path.stem == "info":
        return CameraSettings(name="eye", camera_info=path).load_lens()
    return read_calibration(path)


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("a.yaml", "-0.1", "-15", "line 3: vert_correction is '-15'"),
        ("a.yaml", "laser_id: 1", "laser_id: 0", "line 3: the laser 0 is listed twice"),
        ("a.yaml", ", vert_correction: 0.1", "", "line 2: vert_correction is missing"),
        ("a.yaml", "lasers: 2", "lasers: 16", "line 4: num_lasers is 16, but 2"),
        ("a.yaml", "0.1}\n-", "0.1\n-", "line 3: is not YAML"),
        ("a.yaml", "lasers:\n", "lazers:\n", "line 1: is no lidar calibration"),
        ("a.xml", ">-7<", ">-7,5<", "line 9: vertCorrection_ is '-7,5'"),
        ("a.xml", "</points_>", "", "line 12: is not XML"),
        (
            "a.xml",
            "serialization>\n<b",
            'serialization [<!ENTITY a "b">]>\n<b',
            "line 2: <!DOCTYPE> has an <!ENTITY>",
        ),
        ("a.json", "[0, 0]", "[0]", "line 3: beam_azimuth_angles has 1 values"),
        ("a.json", "[0, 0],", "[0, 0]", "line 4: is not JSON"),
        ("a.json", "512x20", "fast", "line 4: lidar_mode is 'fast'"),
        ("a.csv", "2,-5", "1,-5", "line 3: its channel is out of step"),
        ("a.csv", "-5", "five", "line 3: Elevation is 'five'"),
        ("info.yaml", "[50, 0", "[0, 0", "line 4: camera_matrix is not"),
        (
            "info.yaml",
            "48\n",
            "48\ndistortion_model: mei\n",
            "line 3: the model 'mei' is not known",
        ),
    ],
)
def test_a_malformed_file_names_its_line(tmp_path, name, old, new, message):
    (tmp_path / name).write_text(FILES[name].replace(old, new, 1))
    with pytest.raises(InputError, match=f"{name}, {message}"):
        load(tmp_path / name)


def test_deep_nesting_is_refused(tmp_path):
    (tmp_path / "a.yaml").write_text("[" * 200 + "]" * 200)
    with pytest.raises(InputError, match="nested more than 64 deep"):
        load(tmp_path / "a.yaml")


@pytest.mark.parametrize("name", FILES)
@given(data=st.data())
def test_a_mutated_file_loads_or_is_refused(tmp_path_factory, name, data):
    text, path = FILES[name], tmp_path_factory.getbasetemp() / name
    start = data.draw(st.integers(0, len(text)))
    new = data.draw(
        st.sampled_from(["", "nan", "1e999", "*a", "[", "\n", "\0", "-", "{}", "? ", '"'])
    )
    path.write_text(text[:start] + new + text[start + data.draw(st.integers(0, 12)) :])
    try:
        assert load(path)
    except InputError as error:
        assert str(error).startswith(str(path))
