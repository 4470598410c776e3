import numpy as np
import pytest

import sensorscape as ss
from sensorscape.sim.geometry.poses import pose

from support.worlds import StillWorld, simulate

HALF = np.sqrt(0.5)
AIRSIM = "VehicleName\tTimeStamp\tPOS_X\tPOS_Y\tPOS_Z\tQ_W\tQ_X\tQ_Y\tQ_Z\tImageFile\n"
NORTHWARD = {
    "tum": f"# ground truth\n1305031102.5 1 0 3 0 0 {HALF} {HALF}\n\n"
    f"1305031103.5  1 4 3 0 0 -{HALF} -{HALF} \n",
    "untitled csv": f"0,1,0,3,0,0,{HALF},{HALF}\r\n1,1,4,3,0,0,{HALF},{HALF}\r\n",
    "quaternion": f"qw,qx,qy,qz,x,y,z,Time [s]\n"
    f"{HALF},0,0,{HALF},1,0,3,7\n{HALF},0,0,{HALF},1,4,3,8\n",
    "spreadsheet": "\ufeffFlight 3\nt;X (m);Y (m);Z (m);Yaw (°)\n0,5;1;0;3;90\n1,5;1;4;3;90\n",
    "places alone": "time_ms,x,y,z\n0,1,0,3\n1000,1,4,3\n",
    "airsim": AIRSIM
    + "rig\t1600000000000\t0\t1\t-3\t1\t0\t0\t0\ta.png\n" * 2
    + "other\t1600000000500\t9\t9\t9\t1\t0\t0\t0\t\nrig\t1600000001000\t4\t1\t-3\t1\t0\t0\t0\t\n",
}


def motion(folder, text, world=None, **options):
    (folder / "path.txt").write_bytes(text.encode())
    return simulate(
        world or StillWorld(), waypoints_m=(), trajectory=folder / "path.txt", **options
    ).rigs["rig"]


@pytest.mark.parametrize("name", NORTHWARD)
def test_every_format_gives_the_same_flight(tmp_path, name):
    (found,) = motion(tmp_path, NORTHWARD[name])(np.array([0.25]))
    np.testing.assert_allclose(found, pose((1, 1, 3), (0, 0, 90)), atol=1e-9)


def test_airsims_nose_up_and_right_wing_down_stay_so(tmp_path):
    cos, sin = np.cos(np.radians(15)), np.sin(np.radians(15))
    for quaternion, angles_deg in (
        ((cos, 0, sin, 0), (0, -30, 90)),
        ((cos, sin, 0, 0), (30, 0, 90)),
    ):
        row = "\t".join(map(str, ("car", 5, 0, 0, 0, *quaternion, "")))
        (found,) = motion(tmp_path, AIRSIM + row)(np.array([0.5]))
        np.testing.assert_allclose(found, pose((0, 0, 0), angles_deg), atol=1e-9)


def test_map_coordinates_keep_their_millimetres_and_the_end_is_held(tmp_path):
    world = StillWorld(georeference=ss.Georeference("EPSG:32632", (5e5, 6.7e6, 400)))
    text = "t,x,y,z\n0,500000,6700000.001,402\n0.5,500001,6700000.001,402\n"
    with pytest.warns(ss.SensorscapeWarning, match="ends after 0.5 s"):
        path = motion(tmp_path, text, world, trajectory_frame="map", trajectory_offset_m=(0, 0, 1))
    assert path(np.array([0.9]))[0, :3, 3] == pytest.approx((1, 0.001, 3), abs=1e-7)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0 0 0 0 0 0 0 1\n1 0 0 0 0 0 1\n", ", line 2: has 7 values"),
        ("# poses\n0 0 0 0 0 0 0 1\n1 0 0 nan 0 0 0 1\n", ", line 3: z is 'nan'"),
        ("0 0 0 0 0 0 0 1\n1 0 0 0 0 0 0 0\n", ", line 2: its quaternion"),
        ("t,x,y,z\n0,0,0,0\n2,0,0,0\n\n2,0,0,0\n", ", line 5: its time is not after"),
        ("t,x,y,z\n0,0,0,0\n1e9,0,0,0\n", ", line 3: .* time_ns"),
        ("t,x,y,z\n0,5e5,6.7e6,0\n", ", line 2: .* trajectory_frame"),
        ("t,x,y,z,yaw\n0,0,0,0,1.5\n", ": its angles have no unit"),
        ("t,x,y,z\n", ": has no poses"),
        ("", ": has no poses"),
        (
            AIRSIM + "a\t0\t0\t0\t0\t1\t0\t0\t0\t\nb\t0\t0\t0\t0\t1\t0\t0\t0\t\n",
            ": has the vehicles a, b",
        ),
    ],
)
def test_a_malformed_trajectory_names_its_line(tmp_path, text, message):
    with pytest.raises(ss.InputError, match=f"path.txt{message}"):
        motion(tmp_path, text)


def test_jitter_in_a_climb_does_not_spin_the_rig(tmp_path):
    jitter_m = np.random.default_rng(0).normal(0, 0.001, (20, 2))
    rows = "".join(f"{n / 10},{x},{y},{n / 10}\n" for n, (x, y) in enumerate(jitter_m))
    poses = motion(tmp_path, f"t,x,y,z\n{rows}")(np.linspace(0, 1, 50))
    assert poses[:, 0, 0] == pytest.approx(1)
