"""Many recordings of one scenario. Each follows from the seed and its own number alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..settings import (
    Integer,
    Name,
    Number,
    Points,
    Sections,
    SettingError,
    Settings,
    Vector,
    setting,
)

SPLITS = ("train", "validation", "test")
_RANGES = ("sun_azimuth_deg", "sun_elevation_deg", "cloud_cover", "density")


def _range(low: float, high: float, unit: str = "") -> Vector:
    return Vector(Number(low, high, unit), ("lowest", "highest"))


@dataclass(frozen=True, kw_only=True)
class PathChoice(Settings):
    """One of the ways that a rig may take."""

    rig: str = setting("Rig", Name(), "The rig's name")
    waypoints_m: tuple[tuple[float, float, float], ...] = setting(
        "Waypoints",
        Points(most=100_000),
        "In place of its waypoints, or of its goals if it has any",
    )

    def check(self) -> None:
        if not self.waypoints_m:
            raise SettingError("waypoints_m", "is empty. Add some.")


@dataclass(frozen=True, kw_only=True)
class VariationSettings(Settings):
    """Makes `run` write many recordings, each with the next seed and with values drawn evenly."""

    count: int = setting(
        "Variations", Integer(0, 100_000), "How many recordings. With 0, nothing varies", 0
    )
    sun_azimuth_deg: tuple[float, float] | None = setting(
        "Sun Azimuth", _range(-360, 360, "°"), "Clockwise from north", None
    )
    sun_elevation_deg: tuple[float, float] | None = setting(
        "Sun Elevation", _range(-90, 90, "°"), "Above the horizon", None
    )
    cloud_cover: tuple[float, float] | None = setting(
        "Cloud Cover", _range(0, 1), "From clear to overcast", None
    )
    density: tuple[float, float] | None = setting(
        "Density", _range(0, 10), "Multiplies that of each layer of plants, up to 1", None
    )
    shift_m: tuple[float, float, float] = setting(
        "Path Shift",
        Vector(Number(0, 1e5, "m"), ("x", "y", "z")),
        "The most by which all waypoints and goals move together, either way",
        (0.0, 0.0, 0.0),
    )
    path: tuple[PathChoice, ...] = setting(
        "Paths", Sections(PathChoice, most=10_000), "Each rig named here takes one of its own", ()
    )
    split: tuple[float, float, float] = setting(
        "Split", Vector(Number(0, 1e6), SPLITS), "The shares of the recordings", (0.8, 0.1, 0.1)
    )

    def __bool__(self) -> bool:
        return self.count > 0

    def check(self) -> None:
        for key in _RANGES:
            if (ends := getattr(self, key)) and ends[0] > ends[1]:
                raise SettingError(key, "starts above its end. Put the lowest first.")
        if not sum(self.split):
            raise SettingError("split", "is all zero. Give shares such as [0.8, 0.1, 0.1].")

    def drawn(self, seed: int, number: int) -> dict[str, Any]:
        """The values of one recording. `paths` number the choices of each rig from 0."""
        shares = np.random.default_rng([seed, number]).random(len(_RANGES) + 3 + len(self.path))
        values: dict[str, Any] = {"seed": (seed + number) % 2**31}
        for key, share in zip(_RANGES, shares, strict=False):
            if ends := getattr(self, key):
                values[key] = round(float(ends[0] + share * (ends[1] - ends[0])), 3)
        shift_shares, path_shares = np.split(shares[len(_RANGES) :], [3])
        if any(self.shift_m):
            values["shift_m"] = (np.round((2 * shift_shares - 1) * self.shift_m, 3) + 0.0).tolist()
        rigs = [choice.rig for choice in self.path]
        if rigs:
            pairs = zip(dict.fromkeys(rigs), path_shares, strict=False)
            values["paths"] = {rig: int(share * rigs.count(rig)) for rig, share in pairs}
        return values

    def splits(self) -> Iterator[str]:
        """Each goes to the split that lags most, so a higher count moves none."""
        shares, counts = np.divide(self.split, sum(self.split)), np.zeros(len(SPLITS))
        for number in range(self.count):
            counts[chosen := np.argmax(shares * (number + 1) - counts)] += 1
            yield SPLITS[chosen]


def extreme_shifts(drawn: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """For each choice of paths, those that are shifted furthest east, west, north and south."""
    groups: dict[str, list[int]] = {}
    for number, values in enumerate(drawn):
        if "shift_m" in values:
            groups.setdefault(str(values.get("paths")), []).append(number)
    ends = set[int]()
    for numbers in groups.values():
        shifts_m = np.array([drawn[number]["shift_m"][:2] for number in numbers])
        ends.update(numbers[n] for n in (*shifts_m.argmin(axis=0), *shifts_m.argmax(axis=0)))
    return [drawn[number] for number in sorted(ends)]
