"""A rig's motion from a file of timed poses: TUM, titled columns such as EuRoC's, or AirSim's."""

from pathlib import Path

import numpy as np

from ..base.errors import InputError, warn
from ..base.files import read_text
from ..formats.number_tables import (
    MAX_TABLE_BYTES,
    Header,
    Table,
    assumed_header,
    parse_table,
    possible_headers,
)
from ..geometry.poses import matrices_of, quaternions_of, rotations_of
from ..geometry.spline import Spline
from ..settings.kinds import MAX_COORDINATE_M
from .pose_titles import ANGLES, QUATERNION, Column, PoseColumns, pose_columns, time_unit_s

MAX_DURATION_S = 1e6
_STRIDE_M = 0.25

_TUM = ("time", "x", "y", "z", *QUATERNION)
_AIRSIM = ("TimeStamp", "POS_X", "POS_Y", "POS_Z", "Q_X", "Q_Y", "Q_Z", "Q_W")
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
            "add a line of titles with time_ms, time_us or time_ns.",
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
    for header in possible_headers(lines):
        if columns := pose_columns(path, header.titles):
            break
    else:
        return _untitled(path, lines)
    is_like_airsim = not columns.time_unit_s and all(
        header.position([t]) is not None for t in _AIRSIM
    )
    if is_like_airsim:
        lines = _one_vehicle(path, lines, header, rig)
    table = parse_table(path, lines, header, columns.positions)
    elapsed = _elapsed(table)
    if is_like_airsim and _is_airsim(table, header):
        is_new = np.diff(elapsed, prepend=-np.inf) != 0
        poses = _ENU_FROM_NED @ _poses(table, columns) @ _FRD_FROM_FLU
        return table.rows(is_new), elapsed[is_new] * 1e-3, poses[is_new]
    stated_s = columns.time_unit_s
    if not stated_s and header.position(["p_RS_R_x"]) and elapsed[-1] > MAX_DURATION_S:
        stated_s = 1e-9  # EuRoC's ground truth does not name its unit
    times_s = elapsed * time_unit_s(path, stated_s, table.values[0, 0], elapsed)
    if "nanoseconds" in columns.positions:
        times_s += (table.values[:, 1] - table.values[0, 1]) * 1e-9
    return table, times_s, _poses(table, columns)


def _untitled(path: Path, lines: list[str]) -> tuple[Table, np.ndarray, np.ndarray]:
    """Reads rows in TUM's order, unless a line above them may give another."""
    header = assumed_header(lines, _TUM)
    columns = PoseColumns({name: at for at, name in enumerate(_TUM)}, {}, None)
    try:
        for above in possible_headers(lines[: header.index + 1]):
            if _may_give_another_order(above):
                raise InputError(f"{path}, line {above.index + 1}: its titles are not known.")
        table = parse_table(path, lines, header, columns.positions)
    except InputError as error:
        raise InputError(
            f"{error} Without the titles time,x,y,z, a row is: {' '.join(_TUM)}."
        ) from None
    elapsed = _elapsed(table)
    unit_s = time_unit_s(path, None, table.values[0, 0], elapsed)
    if unit_s == 1e-9 and header.delimiter == ",":
        warn(
            f"{path}: has no titles, so qw is taken to come last. If it comes first, as in "
            "EuRoC's files, add the line time,x,y,z,qw,qx,qy,qz."
        )
    return table, elapsed * unit_s, _poses(table, columns)


def _may_give_another_order(line: Header) -> bool:
    columns = [Column.of(0, title) for title in line.titles if title.strip()]
    axes = "".join(column.component[1] for column in columns[1:])
    if len(columns) == len(_TUM) and axes == "xyzxyzw":
        return not {column.unit for column in columns} <= {"", "s", "m"}
    is_words = line.is_comment or line.delimiter == " "
    return len(axes) >= 4 or (len(columns) == len(_TUM) and not is_words)


def _is_airsim(table: Table, header: Header) -> bool:
    """Tells AirSim's recording, in whole milliseconds, from other files with the same titles."""
    if header.position(["VehicleName", "ImageFile"]) is not None:
        return True
    times = table.values[:, 0]
    if (times % 1).any() or time_unit_s(table.path, None, times[0], times) < 1e-3:
        return False
    warn(
        f"{table.path}: has AirSim's titles, so it is read as milliseconds and north-east-down. "
        "If it is not from AirSim, name the time's unit, as in time_s."
    )
    return True


def _one_vehicle(path: Path, lines: list[str], header: Header, rig: str) -> list[str]:
    """Returns the lines of the only vehicle, or of the one named like the rig. Others are blank."""
    if (at := header.position(["VehicleName"])) is None:
        return lines
    rows = (header.cells(line) if n > header.index else [] for n, line in enumerate(lines))
    names = [row[at].strip() if len(row) >= len(_AIRSIM) > at else "" for row in rows]
    if len(vehicles := sorted(set(names) - {""})) < 2:
        return lines
    if rig not in vehicles:
        raise InputError(
            f"{path}: has the vehicles {', '.join(vehicles[:8])}. Name the rig after one."
        )
    return [line if name in ("", rig) else "" for name, line in zip(names, lines, strict=True)]


def _elapsed(table: Table) -> np.ndarray:
    if not len(table.values):
        raise InputError(f"{table.path}: has no poses. Add a row for each.")
    return table.since_first_row()


def _poses(table: Table, columns: PoseColumns) -> np.ndarray:
    given = {
        name: values * columns.factors.get(name, 1)
        for name, values in zip(columns.positions, table.values.T, strict=True)
    }
    places_m = np.column_stack([given[axis] for axis in "xyz"])
    if "qw" not in given:
        return _poses_from_angles(places_m, given)
    quaternions = np.array([given[name] for name in QUATERNION])
    is_unit = np.abs(np.linalg.norm(np.clip(quaternions, -9, 9), axis=0) - 1) < 0.05
    table.require(is_unit, "its quaternion does not have the length 1. Check the columns' order.")
    return matrices_of(places_m.T, quaternions)


def _poses_from_angles(places_m: np.ndarray, given: dict[str, np.ndarray]) -> np.ndarray:
    """Returns poses from angles in degrees. Without a yaw, the rig faces the way that it goes."""
    rows = np.arange(len(places_m))
    if "yaw" not in given and len(strides := _strides(places_m)) > 1:
        east_m, north_m = np.diff(places_m[strides, :2], axis=0).T
        headings_deg = np.degrees(np.unwrap(np.arctan2(north_m, east_m)))
        given["yaw"] = np.interp(rows, (strides[1:] + strides[:-1]) / 2, headings_deg)
    poses = rotations_of(np.column_stack([given.get(name, 0.0 * rows) for name in ANGLES]))
    poses[:, :3, 3] = places_m
    return poses


def _strides(places_m: np.ndarray) -> np.ndarray:
    """Returns rows that lie `_STRIDE_M` apart. Between closer ones, noise would set the heading."""
    places, strides = (places_m[:, 0] + 1j * places_m[:, 1]).tolist(), [0]
    for row, place in enumerate(places):
        if abs(place - places[strides[-1]]) >= _STRIDE_M:
            strides.append(row)
    return np.array(strides)
