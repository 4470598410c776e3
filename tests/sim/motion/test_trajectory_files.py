import numpy as np
import pytest

import sensorscape as ss
from sensorscape.sim.geometry.poses import pose
from sensorscape.sim.motion.trajectory_files import FileTrajectory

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
    "tum's own titles": f"# timestamp tx ty tz qx qy qz qw\n0 1 0 3 0 0 {HALF} {HALF}\n"
    f"1 1 4 3 0 0 {HALF} {HALF}\n",
    "tum below a title": f"Flight of 3 May\n\n0 1 0 3 0 0 {HALF} {HALF}\n1 1 4 3 0 0 {HALF} {HALF}",
    "other units": "yaw [rad],z_mm,y (cm),x,t_us\n"
    f"{np.pi / 2},3000,0,1,0\n{np.pi / 2},3000,400,1,1000000\n",
    "split stamp": "#sec,nsec,x,y,z\n1583836591,982590976,1,0,3\n1583836592,982590976,1,4,3\n",
    "airsim": AIRSIM
    + "rig\t1600000000000\t0\t1\t-3\t1\t0\t0\t0\ta.png\n" * 2
    + "other\t1600000000500\t9\t9\t9\t1\t0\t0\t0\t\nrig\t1600000001000\t4\t1\t-3\t1\t0\t0\t0\t\n",
}
NORTHWARD["airsim from a spreadsheet"] = "Flight 3\n" + NORTHWARD["airsim"].replace("\t", ";")
W_FIRST = [
    "#timestamp, p_RS_R_x [m], p_RS_R_y [m], p_RS_R_z [m], "
    "q_RS_w [], q_RS_x [], q_RS_y [], q_RS_z []",
    "#timestamp [ns],p_RS_R_x [m],p_RS_R_y [m],p_RS_R_z [m],"
    "q_RS_w [],q_RS_x [],q_RS_y [],q_RS_z []",
    "#timestamp px py pz\N{NO-BREAK SPACE}qw qx qy qz",
    "# Format: Time [ns] X [m] Y [m] Z [m] QW QX QY QZ",
    "stamp;pos_x;pos_y;pos_z;quat_w;quat_x;quat_y;quat_z",
    "timestamp,pos_x,pos_y,pos_z,q_w,q_x,q_y,q_z",
    "t,tx,ty,tz,w,x,y,z",
    "%time,field.pose.position.x,field.pose.position.y,field.pose.position.z,"
    + ",".join(f"field.pose.orientation.{axis}" for axis in "wxyz"),
]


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
        ("t,x,y,z,qx,qy,qz\n0,0,0,0,0,0,0\n", ": its quaternion lacks qw"),
        ("t,x,y,z,q_RS_w,q_RS_x,q_RS_y\n", ": its quaternion lacks qz"),
        ("#DIV/0!,0,0,0,0,0,0,1\n1,0,0,0,0,0,0,1\n", ", line 1: time is '#DIV/0!'"),
        ("#t x y z q1 q2 q3 q4\n0 0 0 0 1 0 0 0\n", ": its titles do not say where"),
        ("#t ax ay az bw bx by bz\n0 0 0 0 1 0 0 0\n", ", line 1: its titles are not known"),
        ("t [min],x,y,z\n0,0,0,0\n", r": the unit of 't \[min\]' is not known"),
        ("t,p_a_x,p_a_y,p_a_z,p_b_x,p_b_y,p_b_z\n", ": has both 'p_a_x' and 'p_b_x'"),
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


@pytest.mark.parametrize("titles", W_FIRST)
@pytest.mark.parametrize("save", [str, str.upper, "\ufeffFlight 3\r\n\r\n{}\r\n".format])
def test_titles_put_w_first(tmp_path, titles, save):
    delimiter = next(mark for mark in ",; " if mark in titles)
    rows = [(1403636580838555648 + n * 10**9, 1, 4 * n, 3, 0.8, 0, 0, 0.6) for n in (0, 1)]
    text = "\n".join([titles, *(delimiter.join(map(str, row)) for row in rows)])
    (found,) = motion(tmp_path, save(text))(np.array([0.25]))
    yaw_deg = 2 * np.degrees(np.arcsin(0.6))
    np.testing.assert_allclose(found, pose((1, 1, 3), (0, 0, yaw_deg)), atol=1e-9)


def test_eurocs_velocities_and_biases_are_not_its_pose(tmp_path):
    others = [f"{name}_{axis} [m s^-1]" for name in ("v_RS_R", "b_w_RS_S") for axis in "xyz"]
    rows = [f"{n * 10**9},1,{4 * n},3,{HALF},0,0,{HALF}" + ",9" * 6 for n in (0, 1)]
    (found,) = motion(tmp_path, "\n".join([", ".join([W_FIRST[0], *others]), *rows]))(
        np.ones(1) / 4
    )
    np.testing.assert_allclose(found, pose((1, 1, 3), (0, 0, 90)), atol=1e-9)


@pytest.mark.parametrize("titles", ["", "timestamp x y z qx qy qz qw\n"])
@pytest.mark.parametrize(
    ("first", "last", "duration_s"),
    [
        ("1700000000.000000001", "1700000000.005000004", 0.005000003),
        ("1700000000001", "1700000000006", 0.005),
        ("1700000000000001", "1700000000005004", 0.005003),
        ("1700000000000000001", "1700000000005000004", 0.005000003),
        ("1.700000000000000001e18", "1.700000000005000004e+18", 0.005000003),
    ],
)
def test_epoch_times_keep_every_digit_in_any_unit(tmp_path, titles, first, last, duration_s):
    (tmp_path / "a.txt").write_text(f"{titles}{first} 0 0 0 0 0 0 1\n{last} 0 0 0 0 0 0 1\n")
    trajectory = FileTrajectory(tmp_path / "a.txt", "rig", np.zeros(3))
    assert trajectory.duration_s == pytest.approx(duration_s, abs=1e-15)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("t,x,y,z,heading\n0,0,0,0,90", "the columns heading are not used"),
        ("t,x,y,z,q0,q1,q2,q3\n0,0,0,0,1,0,0,0", "q0 is taken as qw"),
        ("time_s,x,y,z\n1700000000000,0,0,0", "read as seconds, .* look like milliseconds"),
        ("1700000000000000000,0,0,0,1,0,0,0", "has no titles, so qw is taken to come last"),
        (AIRSIM[12:-11] + "\n0\t0\t0\t0\t1\t0\t0\t0", "has AirSim's titles"),
    ],
)
def test_a_doubtful_reading_is_pointed_out(tmp_path, text, message):
    with pytest.warns(ss.SensorscapeWarning, match=message):
        motion(tmp_path, text)
