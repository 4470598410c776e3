"""A rig's motion from a file of timed poses: TUM, CSV with titles, or AirSim's recording."""

from pathlib import Path

import numpy as np

from ..base.errors import InputError
from ..base.files import read_text
from ..formats.number_tables import MAX_TABLE_BYTES, Table, find_header, parse_table
from ..geometry.poses import matrices_of, quaternions_of, rotations_of
from ..geometry.spline import Spline
from ..settings.kinds import MAX_COORDINATE_M

MAX_DURATION_S = 1e6
_STRIDE_M = 0.25

_TUM = ("time", "x", "y", "z", "qx", "qy", "qz", "qw")
_TIMES = {
    ("time_s", "time", "t", "timestamp"): 1.0,
    ("time_ms",): 1e-3,
    ("time_ns", "timestamp [ns]"): 1e-9,
}
_PLACE = [(axis, f"t{axis}") for axis in "xyz"]
_QUATERNION = [(f"q{axis}", f"q_{axis}") for axis in "xyzw"]
_ANGLES = ("roll_deg", "pitch_deg", "yaw_deg")
_AIRSIM = [
    (title,) for title in ("TimeStamp", "POS_X", "POS_Y", "POS_Z", "Q_X", "Q_Y", "Q_Z", "Q_W")
]
_ENU_FROM_NED = np.array([[0, 1, 0, 0], [1, 0, 0, 0], [0, 0, -1, 0], [0, 0, 0, 1]], float)
_FRD_FROM_FLU = np.diag([1.0, -1.0, -1.0, 1.0])


class FileTrajectory:
    """A twice differentiable motion through the poses of a file. The first pose is at time 0."""

    def __init__(self, path: Path, rig: str, shift_m: np.ndarray) -> None:
        table, times_s, poses = _read(path, rig)
        table.require(
            np.diff(times_s, prepend=-1) > 0,
            "its time is not after the one before. Sort the rows, and remove repeats.",
        )
        table.require(
            times_s <= MAX_DURATION_S,
            f"comes over {MAX_DURATION_S:,.0f} s after the first. Give seconds, or "
            "add a line of titles with time_ms or time_ns.",
        )
        places_m = poses[:, :3, 3] + shift_m
        table.require(
            (np.abs(places_m) <= MAX_COORDINATE_M).all(axis=1),
            "lies over 1,000 km from the scene. Map coordinates need a terrain from that map, "
            "and trajectory_frame = 'map'.",
        )
        self.duration_s = float(times_s[-1])
        self.stops = False  # whether the rig stays on the last pose, or goes on straight
        values = np.column_stack([places_m, quaternions_of(poses)])
        if len(values) == 1:
            times_s, values = np.arange(2), values[[0, 0]]
        self._curve = Spline(times_s, values)

    def __call__(self, times_s: np.ndarray) -> np.ndarray:
        values = self._curve(np.minimum(times_s, self.duration_s) if self.stops else times_s).T
        return matrices_of(values[:3], values[3:])


def _read(path: Path, rig: str) -> tuple[Table, np.ndarray, np.ndarray]:
    """Returns a file's table, its times from the first in seconds, and its poses."""
    lines = read_text(path, MAX_TABLE_BYTES).split("\n")
    if find_header(lines, _AIRSIM):
        table = _airsim(path, lines, rig)
        return table, _elapsed(table) * 1e-3, _ENU_FROM_NED @ _poses(table) @ _FRD_FROM_FLU
    for titles, unit_s in _TIMES.items():
        if find_header(lines, columns := [titles, *_PLACE]):
            if find_header(lines, [*columns, _QUATERNION[0]]):
                table = parse_table(path, lines, [*columns, *_QUATERNION])
                return table, _elapsed(table) * unit_s, _poses(table)
            if any(find_header(lines, [*columns, (name[:-4],)]) for name in _ANGLES):
                raise InputError(
                    f"{path}: its angles have no unit. Give degrees under {', '.join(_ANGLES)}."
                )
            angles = [name for name in _ANGLES if find_header(lines, [*columns, (name,)])]
            table = parse_table(path, lines, [*columns, *((name,) for name in angles)])
            return table, _elapsed(table) * unit_s, _poses_from_angles(table, angles)
    try:
        table = parse_table(path, lines, [(title,) for title in _TUM], assumed_titles=_TUM)
    except InputError as error:
        raise InputError(
            f"{error} Without the titles time,x,y,z, a row is: {' '.join(_TUM)}."
        ) from None
    return table, _elapsed(table), _poses(table)


def _airsim(path: Path, lines: list[str], rig: str) -> Table:
    """Returns the rows of the only vehicle, or the one named like the rig, without repeats."""
    if find_header(lines, [*_AIRSIM, ("VehicleName",)]):
        names = [line.partition("\t")[0] if "\t" in line else "" for line in lines]
        vehicles = sorted({name for name in names if name and name.lower() != "vehiclename"})
        if len(vehicles) > 1 and rig not in vehicles:
            raise InputError(
                f"{path}: has the vehicles {', '.join(vehicles[:8])}. Name the rig after one."
            )
        others = set(vehicles) - {rig} if len(vehicles) > 1 else set()
        lines = ["" if name in others else line for name, line in zip(names, lines, strict=True)]
    table = parse_table(path, lines, _AIRSIM)
    is_new = np.diff(table.values[:, 0], prepend=-np.inf) != 0
    return Table(path, table.values[is_new], table.lines[is_new])


def _elapsed(table: Table) -> np.ndarray:
    if not len(table.values):
        raise InputError(f"{table.path}: has no poses. Add a row for each.")
    return np.asarray(table.values[:, 0] - table.values[0, 0])


def _poses(table: Table) -> np.ndarray:
    quaternions = table.values[:, 4:8]
    is_unit = np.abs(np.linalg.norm(np.clip(quaternions, -9, 9), axis=1) - 1) < 0.05
    table.require(is_unit, "its quaternion does not have the length 1. Check the columns' order.")
    return matrices_of(table.values[:, 1:4].T, quaternions.T)


def _poses_from_angles(table: Table, names: list[str]) -> np.ndarray:
    """Returns poses from Euler angles. Without a yaw, the rig faces the way that it goes."""
    places_m, given = table.values[:, 1:4], dict(zip(names, table.values[:, 4:].T, strict=True))
    rows = np.arange(len(places_m))
    if "yaw_deg" not in given and len(strides := _strides(places_m)) > 1:
        east_m, north_m = np.diff(places_m[strides, :2], axis=0).T
        headings_deg = np.degrees(np.unwrap(np.arctan2(north_m, east_m)))
        given["yaw_deg"] = np.interp(rows, (strides[1:] + strides[:-1]) / 2, headings_deg)
    poses = rotations_of(np.column_stack([given.get(name, 0.0 * rows) for name in _ANGLES]))
    poses[:, :3, 3] = places_m
    return poses


def _strides(places_m: np.ndarray) -> np.ndarray:
    """Returns rows that lie `_STRIDE_M` apart. Between closer ones, noise would set the heading."""
    places, strides = (places_m[:, 0] + 1j * places_m[:, 1]).tolist(), [0]
    for row, place in enumerate(places):
        if abs(place - places[strides[-1]]) >= _STRIDE_M:
            strides.append(row)
    return np.array(strides)
