"""The IMU by integrating it, GNSS against pyproj, and the magnetometer against a compass."""

import numpy as np
import pyproj
import pytest

import sensorscape as ss

from support.flights import write_flight
from support.worlds import StillWorld, simulate

UTM = ss.Georeference("EPSG:32632", (660_000.0, 6_700_000.0, 420.0))


def columns(sensor, count, prefix):
    readings = map(sensor.sample, range(count))
    return np.array([[r[name] for name in r if name.startswith(prefix)] for r in readings])


def turn_by(vector):
    angle, skew = np.linalg.norm(vector) + 1e-30, np.cross(np.eye(3), vector)
    return (
        np.eye(3)
        + np.sinc(angle / np.pi) * skew
        + np.sinc(angle / 2 / np.pi) ** 2 / 2 * skew @ skew
    )


@pytest.mark.parametrize("source", ["file", "waypoints"])
def test_integrating_the_ideal_imu_reproduces_the_flight(tmp_path, source):
    path = {"waypoints_m": [(0, 0, 3), (30, 0, 5), (30, 30, 2), (90, 30, 3)], "speed_m_s": 10}
    if source == "file":
        path = {"waypoints_m": (), "trajectory": write_flight(tmp_path / "flight.csv")}
    settings = ss.ImuSettings(name="imu", offset_m=(0.3, -0.2, 0.1), rotation_deg=(10, 20, 30))
    imu = simulate(StillWorld(), duration_s=10.1, ideal=True, imu=[settings], **path)["rig/imu"]
    felt, step_s = columns(imu, 2001, ("accel", "gyro")), 1 / 200
    before, start, after, end = imu.motion(np.array([-1e-4, 0, 1e-4, 10]))
    turns = [start[:3, :3]]
    for rate in (felt[1:, 3:] + felt[:-1, 3:]) / 2:
        turns.append(turns[-1] @ turn_by(rate * step_s))
    accel = np.einsum("nij,nj->ni", turns, felt[:, :3]) - (0, 0, 9.80665)
    gains = np.cumsum((accel[1:] + accel[:-1]) / 2 * step_s, axis=0)
    velocity = (after - before)[:3, 3] / 2e-4 + np.vstack([np.zeros(3), gains])
    reached = start[:3, 3] + ((velocity[1:] + velocity[:-1]) / 2).sum(axis=0) * step_s
    assert np.linalg.norm(end[:3, 3] - start[:3, 3]) > 50
    assert np.linalg.norm(reached - end[:3, 3]) < 0.01


def test_an_imu_at_rest_feels_gravity_with_white_noise_and_a_walking_bias():
    def errors(seed=0, count=3000, **chosen):
        quiet = dict.fromkeys(("accel_noise", "accel_bias", "accel_walk"), 0)
        imu = simulate(StillWorld(), seed, imu=[ss.ImuSettings(name="imu", **quiet | chosen)])[
            "rig/imu"
        ]
        return imu, columns(imu, count, "accel") - (0, 0, 9.80665)

    assert errors(accel_noise=0.01)[1].std() == pytest.approx(0.01 * 200**0.5, rel=0.03)
    imu, walk = errors(accel_walk=0.5)
    assert not walk[0].any() and np.diff(walk, axis=0).std() == pytest.approx(
        0.5 / 200**0.5, rel=0.03
    )
    assert np.abs(np.diff(walk, axis=0)).max() < 5 * 0.5 / 200**0.5
    fresh, _ = errors(count=1, accel_walk=0.5)
    assert fresh.sample(2500).accel_x_m_s2 == imu.sample(2500).accel_x_m_s2 == walk[2500, 0]
    assert np.std([errors(seed, 1, accel_bias=2)[1] for seed in range(50)]) == pytest.approx(
        2, rel=0.2
    )


@pytest.mark.parametrize(
    "place", [UTM, ss.Georeference.at(-113.05, 37.2, 1200)], ids=["utm", "own"]
)
def test_recorded_gnss_agrees_with_pyproj_within_a_millimetre(tmp_path, place):
    gnss = ss.GnssSettings(name="gps", offset_m=(0, 0, 0.5), geoid_height_m=40)
    path = {"waypoints_m": [(-3000, 2000, 30), (0, 2000, 30)], "speed_m_s": 50}
    ss.record(simulate(StillWorld(georeference=place), ideal=True, gnss=[gnss], **path), tmp_path)
    fixes = ss.open_recording(tmp_path)["rig/gps"].table
    to_map = pyproj.Transformer.from_crs("EPSG:4326", place.crs, always_xy=True)
    found = [*to_map.transform(fixes["longitude_deg"], fixes["latitude_deg"]), fixes["altitude_m"]]
    expected = np.outer(fixes["time_s"], (50, 0, 0)) + np.add((-3000, 2000, 70.5), place.origin_m)
    np.testing.assert_allclose(np.transpose(found), expected, rtol=0, atol=1e-4)


def test_gnss_drifts_slowly_within_its_deviation():
    settings = ss.GnssSettings(name="gps", noise_m=(0, 0), drift_m=(1, 2), drift_time_s=0.5)
    gnss = simulate(StillWorld(georeference=UTM), gnss=[settings])["rig/gps"]
    error_m = columns(gnss, 3000, "altitude")[:, 0] - 420
    assert error_m.std() == pytest.approx(2, rel=0.12)
    assert np.corrcoef(error_m[:-5], error_m[5:])[0, 1] == pytest.approx(np.exp(-1), abs=0.1)


def test_a_window_averages():
    settings = ss.GnssSettings(name="gps", window_s=0.1)
    climbing = {"waypoints_m": [(0, 0, 0), (0, 0, 99)], "speed_m_s": 10}
    gnss = simulate(StillWorld(georeference=UTM), ideal=True, gnss=[settings], **climbing)[
        "rig/gps"
    ]
    assert gnss.sample(2).altitude_m == pytest.approx(422.5)


def test_a_magnetometer_points_to_true_north_and_not_to_the_grids():
    def field(**settings):
        sensors = [ss.MagnetometerSettings(name="compass", **settings)]
        simulation = simulate(StillWorld(georeference=UTM), ideal=True, magnetometer=sensors)
        return columns(simulation["rig/compass"], 1, "field")[0]

    longitude, latitude = pyproj.Proj(UTM.crs)(*UTM.origin_m[:2], inverse=True)
    grid_deg = pyproj.Proj(UTM.crs).get_factors(longitude, latitude).meridian_convergence
    x, y, z = field(field_ut=(0, 15, -49), rotation_deg=(0, 0, 90))
    assert (np.degrees(np.arctan2(y, x)), z) == pytest.approx((grid_deg, -49), abs=1e-3)
    east, north, up = field()
    assert (
        45 < np.linalg.norm([east, north, up]) < 58 and 70 < np.degrees(np.arctan2(-up, north)) < 78
    )


@pytest.mark.parametrize(
    ("key", "kind"), [("gnss", ss.GnssSettings), ("magnetometer", ss.MagnetometerSettings)]
)
def test_without_a_place_on_earth_the_remedy_is_named(key, kind):
    with pytest.raises(ss.InputError, match=r"no place on the Earth.*origin_lonlat"):
        simulate(StillWorld(), **{key: [kind(name="it")]})
