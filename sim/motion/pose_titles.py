"""What the titles of a pose file's columns mean, and in which unit its times count."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..base.errors import InputError, warn

ANGLES = ("roll", "pitch", "yaw")
QUATERNION = ("qx", "qy", "qz", "qw")
TIME_UNITS = {1.0: "seconds", 1e-3: "milliseconds", 1e-6: "microseconds", 1e-9: "nanoseconds"}

_SECONDS = {
    "s|secs?|seconds?": 1.0,
    "ms|msecs?|millis|millisec(ond)?s?": 1e-3,
    "[uμ]s|[uμ]secs?|micros|microsec(ond)?s?": 1e-6,
    "ns|nsecs?|nanos|nanosec(ond)?s?": 1e-9,
}
_METRES = {"m|met(re|er)s?": 1.0, "cm": 0.01, "mm": 0.001, "km": 1000.0, "ft|feet": 0.3048}
_DEGREES = {"deg|degrees?": 1.0, "rad|radians?": float(np.degrees(1))}
_UNITS = "|".join([*_SECONDS, *_METRES, *_DEGREES])
_TITLE = re.compile(rf"(?P<name>.*?)(?:(?:_in)?_(?P<unit>{_UNITS}))?")
_BRACKETS = re.compile(r"(?P<name>.*)[(\[](?P<unit>(?!\d[)\]]).*)[)\]]")
# In the order of preference. A message's stamp is the time of its pose, and not of its arrival.
_TIMES = (r"(\w+_)?header_stamp", "time", "t", "timestamp", r"ts|(\w+_)?(times?|(time_?)?stamps?)")
_PLACE = re.compile(r"(^|_)(p|t|pos|pose|position|trans|translation|loc|location)(_|$)")
_NOT_THE_POSE = re.compile(r"(^|_)(ned|std|sigma|var|cov|err|error)(_|$)")
_NUMBERED_QUATERNION = re.compile(r"(?:q|quat|quaternion)_?(\d)")
_ORIENTATION = re.compile(
    r"^(q_?[xyzw]|r_?[xyz]|r_?\d\d|phi|psi|theta|kappa)$|roll|pitch|yaw|heading|azimuth|bearing"
    r"|(^|_)(rot|ori|quat|euler|att(itude|_))"
)
_EPOCH_S = (6e8, 4.2e9)  # the years 1989 to 2103
_LONGEST_STEP_S, _SHORTEST_STEP_S = 1000, 1e-5


@dataclass(frozen=True)
class Column:
    """A title in lower case, with underscores between its words, and apart from its unit."""

    position: int
    title: str
    name: str
    unit: str

    @classmethod
    def of(cls, position: int, title: str) -> "Column":
        text = title[:200].strip().casefold().replace("°", " deg")
        if bracketed := _BRACKETS.fullmatch(text):
            return cls(position, title.strip(), *map(_joined, bracketed.group("name", "unit")))
        parts = _TITLE.fullmatch(_joined(text))
        assert parts
        return cls(position, title.strip(), parts["name"], parts["unit"] or "")

    @property
    def component(self) -> tuple[str, str]:
        """The vector that the column belongs to and its axis, such as ("p_rs_r", "x")."""
        for pattern in (r"(.*_|)([xyzw])(_.*|)", r"(.*)([xyzw])()"):
            if parts := re.fullmatch(pattern, self.name):
                return _joined(f"{parts[1]}_{parts[3]}"), parts[2]
        return self.name, ""

    def factor(self, units: dict[str, float], path: Path) -> float | None:
        """Returns the factor for the column's unit, or None if it names no unit."""
        for spellings, factor in units.items():
            if re.fullmatch(spellings, self.unit):
                return factor
        if self.unit:
            known = ", ".join(spellings.partition("|")[0] for spellings in units)
            raise InputError(
                f"{path}: the unit of '{self.title[:40]}' is not known. "
                f"Convert it to one of {known.replace('[uμ]', 'u')}."
            )
        return None


@dataclass(frozen=True)
class PoseColumns:
    """The columns that make up a timed pose, by the names time, x, qx, roll and so on."""

    positions: dict[str, int]
    factors: dict[str, float]  # to metres and degrees
    time_unit_s: float | None  # None if the title names none


def pose_columns(path: Path, titles: Sequence[str]) -> PoseColumns | None:
    """Returns what the titles mean, or None unless they have both a time and a place."""
    columns = [Column.of(position, title) for position, title in enumerate(titles)]
    vectors: dict[str, dict[str, Column]] = defaultdict(dict)
    for column in columns:
        vector, axis = column.component
        vectors[vector].setdefault(axis, column)
    if not (times := _times(columns)) or not (place := _place(path, vectors)):
        return None
    turn = _quaternion(path, vectors, columns) or _angles(path, columns)
    if not turn and (unused := [c.title[:40] for c in columns if _ORIENTATION.search(c.name)]):
        warn(
            f"{path}: the columns {', '.join(unused[:9])} are not used, and the rig faces the way "
            "it moves. Give the orientation under qx,qy,qz,qw or roll_deg,pitch_deg,yaw_deg."
        )
    factors = {axis: column.factor(_METRES, path) or 1 for axis, column in place.items()}
    factors |= {name: turn[name].factor(_DEGREES, path) or 1 for name in ANGLES if name in turn}
    positions = {name: column.position for name, column in (times | place | turn).items()}
    return PoseColumns(positions, factors, times["time"].factor(_SECONDS, path))


def time_unit_s(path: Path, stated_s: float | None, first: float, elapsed: np.ndarray) -> float:
    """Returns the unit that a title states, or else the one in which times are dates, or 1."""
    step = float(np.median(np.diff(elapsed))) if len(elapsed) > 1 else 1.0
    dated_s = next((unit for unit in TIME_UNITS if _EPOCH_S[0] < first * unit < _EPOCH_S[1]), None)
    if not dated_s or step * dated_s > _LONGEST_STEP_S:
        return stated_s or 1.0
    if stated_s and (stated_s > dated_s or 0 < step * stated_s < _SHORTEST_STEP_S):
        warn(
            f"{path}: its times are read as {TIME_UNITS[stated_s]}, as their title says, but look "
            f"like {TIME_UNITS[dated_s]} since 1970. Check the title."
        )
    return stated_s or dated_s


def _joined(text: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", text))


def _times(columns: list[Column]) -> dict[str, Column]:
    """Returns the column of the time and, if ROS has split it in two, that of its nanoseconds."""
    found = []
    for pattern in _TIMES:
        found += [column for column in columns if re.fullmatch(pattern, column.name)]
    for column in columns:  # a unit alone, or one that is run into the name
        parts = re.fullmatch(rf"(time|timestamp|)({'|'.join(_SECONDS)})", column.name)
        if parts and column.name != "s" and not column.unit:
            found.append(Column(column.position, column.title, parts[1], parts[2]))
    if not found:
        return {}
    halves = {column.unit.rstrip("s"): column for column in found if column.name == found[0].name}
    if "sec" in halves and (fraction := halves.get("nsec") or halves.get("nanosec")):
        return {"time": halves["sec"], "nanoseconds": fraction}
    return {"time": found[0]}


def _place(path: Path, vectors: dict[str, dict[str, Column]]) -> dict[str, Column]:
    triples = [name for name, axes in vectors.items() if set(axes) - {""} == set("xyz")]
    names = [name for name in triples if _PLACE.search(name) and not _NOT_THE_POSE.search(name)]
    if set("xyz") <= set(vectors[""]) and ("" in triples or not names):
        names = [""]
    elif "t" in names:
        names = ["t"]
    return {axis: _only(path, vectors, names)[axis] for axis in "xyz"} if names else {}


def _quaternion(
    path: Path, vectors: dict[str, dict[str, Column]], columns: list[Column]
) -> dict[str, Column]:
    names = [name for name, axes in vectors.items() if set("xyzw") <= set(axes)]
    if "" in names and not any(_PLACE.search(name) for name in vectors if "z" in vectors[name]):
        names.remove("")  # its x, y and z are the place
    if names:
        axes = _only(path, vectors, ["q"] if "q" in names else names)
        return {name: axes[name[1]] for name in QUATERNION}
    for vector, axes in vectors.items():
        if (
            re.match(r"q(_|$|uat)", vector)
            and set(axes) - {""}
            and not _NOT_THE_POSE.search(vector)
        ):
            missing = ", ".join(name for name in QUATERNION if name[1] not in axes)
            raise InputError(f"{path}: its quaternion lacks {missing}. Add the column.")
    numbered = {m[1]: c for c in columns if (m := _NUMBERED_QUATERNION.fullmatch(c.name))}
    if set(numbered) == set("0123"):
        warn(f"{path}: {numbered['0'].title} is taken as qw. If it is not, use titles like qx.")
        return {name: numbered[digit] for name, digit in zip(QUATERNION, "1230", strict=True)}
    if set(numbered) == set("1234"):
        raise InputError(
            f"{path}: its titles do not say where the quaternion's w is. Use qx, qy, qz and qw."
        )
    return {}


def _angles(path: Path, columns: list[Column]) -> dict[str, Column]:
    angles = [column for column in columns if column.name in ANGLES]
    if not all(column.unit for column in angles):
        raise InputError(
            f"{path}: its angles have no unit. Use titles such as yaw_deg or yaw_rad for them."
        )
    return {column.name: column for column in angles}


def _only(path: Path, vectors: dict[str, dict[str, Column]], names: list[str]) -> dict[str, Column]:
    if len(names) > 1:
        titles = " and ".join(f"'{vectors[name]['x'].title[:40]}'" for name in names[:2])
        raise InputError(f"{path}: has both {titles}. Remove the columns that the rig is not on.")
    return vectors[names[0]]
