"""Working out from a cloud how it was flown, and with what kind of scanner."""

import math
from dataclasses import dataclass, field

import numpy as np

from ..rigs.strips import StripSettings
from ..sensors.scanner.settings import MAX_RETURNS, ScannerSettings
from ..surveys.clouds import Cloud

_MOST_POINTS = 2_000_000  # of one strip, which is plenty for its figures
_PAUSE_S = 2.0  # that ends a strip in a file without strip numbers
_LEAST_PULSES = 200
_FASTEST_M_S = 150.0
_MOST_UNEVEN = 3.0  # by which the distance between lines may differ from that between pulses
_PULSES_PER_SWEEP = 50_000
# What stands in for a figure that the cloud does not tell.
_USUAL: dict[str, float | str] = {
    "pattern": "polygon", "pulse_rate_hz": 100_000.0, "field_of_view_deg": 30.0, "height_m": 600.0,
    "heading_deg": 90.0, "dead_zone_m": 1.5,
}  # fmt: skip


@dataclass(frozen=True)
class Flight:
    """A scanner, and the strips that it flies."""

    scanner: ScannerSettings
    strips: StripSettings
    measured: dict[str, float | str] = field(default_factory=dict)  # what the cloud has told


def find_flight(cloud: Cloud, pulses_per_m2: float, relief_m: float) -> Flight:
    """Returns a flight with the figures of the cloud's largest strip, and its density.

    `relief_m` is how far the highest point lies above the mean ground.
    """
    strip = _largest_strip(cloud)
    measured = _timed_figures(strip) | _dead_zone(strip)
    if (widest_deg := float(np.percentile(np.abs(cloud.scan_angle_deg[::7]), 99.5))) >= 1:
        measured["field_of_view_deg"] = round(2 * widest_deg + 1, 1)
    figures = _USUAL | measured
    pattern, field_deg = str(figures["pattern"]), min(float(figures["field_of_view_deg"]), 75)
    height_m = max(float(figures["height_m"]), 2 * relief_m + 10)
    swath_m = 2 * height_m * math.tan(math.radians(field_deg / 2))
    # A cloud that has been thinned would otherwise need an impossible speed.
    pulse_rate_hz = min(float(figures["pulse_rate_hz"]), _FASTEST_M_S * swath_m * pulses_per_m2)
    lines_hz = pulse_rate_hz / (swath_m * math.sqrt(pulses_per_m2))  # for an even spacing
    even_hz = lines_hz / (2 if pattern == "oscillating" else 1)
    scan_rate_hz = float(measured.get("scan_rate_hz", even_hz))
    if not 1 / _MOST_UNEVEN < (scan_rate_hz / even_hz) ** 2 < _MOST_UNEVEN:
        scan_rate_hz = even_hz
    scanner = ScannerSettings(
        name="scanner",
        rate_hz=max(math.ceil(pulse_rate_hz / _PULSES_PER_SWEEP), 1),
        pattern=pattern,
        pulse_rate_hz=max(round(pulse_rate_hz, -1), 100),
        scan_rate_hz=min(max(round(scan_rate_hz, 1), 0.1), pulse_rate_hz / 5, 5000),
        field_of_view_deg=field_deg,
        dead_zone_m=float(figures["dead_zone_m"]),
        max_returns=min(max(int(cloud.return_number.max()), 1), MAX_RETURNS),
        max_range_m=round(3 * height_m),
        dark_range_m=round(10 * height_m),
    )
    strips = StripSettings(
        pulses_per_m2=pulses_per_m2,
        height_m=round(height_m),
        overlap=round(max(relief_m, 0) / height_m, 2),  # or tall trees would stand between strips
        heading_deg=float(figures["heading_deg"]),
    )
    return Flight(scanner, strips, measured)


def _largest_strip(cloud: Cloud) -> Cloud:
    """Returns the points of one pass, in the order of time."""
    rows = np.flatnonzero(cloud.strip == np.bincount(cloud.strip).argmax())[:_MOST_POINTS]
    rows = rows[np.argsort(cloud.gps_time_s[rows], kind="stable")]
    pauses = np.flatnonzero(np.diff(cloud.gps_time_s[rows]) > _PAUSE_S) + 1
    return cloud.take(max(np.split(rows, pauses), key=len))


def _timed_figures(strip: Cloud) -> dict[str, float | str]:
    pulses = strip.take(strip.return_number <= 1)
    stamps_s, per_stamp = np.unique(pulses.gps_time_s, return_counts=True)
    if len(stamps_s) < _LEAST_PULSES:
        return {}
    # Some files round their times, so that many pulses share one.
    pulse_rate_hz = np.median(per_stamp) / np.percentile(np.diff(stamps_s), 10)
    if not 1e3 <= pulse_rate_hz <= 1e7:
        return {}
    figures: dict[str, float | str] = {"pulse_rate_hz": float(f"{pulse_rate_hz:.3g}")}
    times_s, places_m = pulses.gps_time_s - stamps_s[0], pulses.xyz_m[:, :2].astype(np.float64)
    places_m -= places_m.mean(axis=0)
    # Time rises along the track, whatever part of each scan line the plot holds.
    pace_s_m = np.linalg.lstsq(places_m, times_s - times_s.mean(), rcond=None)[0]
    if np.std(places_m @ pace_s_m) < 0.9 * np.std(times_s):  # no straight pass
        return figures
    ahead = pace_s_m / np.linalg.norm(pace_s_m)
    figures["heading_deg"] = round(math.degrees(math.atan2(*ahead)) % 360, 1)
    figures["speed_m_s"] = round(float(1 / np.linalg.norm(pace_s_m)), 1)
    across_m = places_m @ (ahead[1], -ahead[0])
    if np.ptp(np.percentile(pulses.scan_angle_deg, (2, 98))) >= 3:
        tangents = np.tan(np.radians(np.clip(pulses.scan_angle_deg, -75, 75)))
        if 1 / 6000 < (per_m := abs(np.polyfit(across_m, tangents, 1)[0])) < 1 / 10:
            figures["height_m"] = float(f"{1 / per_m:.2g}")
    return figures | _scan_lines(times_s, across_m)


def _scan_lines(times_s: np.ndarray, across_m: np.ndarray) -> dict[str, float | str]:
    """Finds the mirror's rate and kind from how the beam crosses the middle of the plot."""
    left_m, right_m = np.percentile(across_m, (35, 65))
    outside = np.flatnonzero((across_m < left_m) | (across_m > right_m))
    turns = np.diff((across_m[outside] > right_m).astype(int))
    rightward, leftward = np.flatnonzero(turns > 0), np.flatnonzero(turns < 0)
    if min(len(rightward), len(leftward)) < 5:
        return {}
    if not (period_s := np.median(np.diff(times_s[outside[rightward]]))) > 1e-3:
        return {}
    # A polygon's beam comes back without crossing the ground.
    fewer, more = sorted(np.diff(outside)[way].mean() - 1 for way in (rightward, leftward))
    pattern = "polygon" if fewer < more / 4 else "oscillating"
    return {"pattern": pattern, "scan_rate_hz": round(float(1 / period_s), 1)}


def _dead_zone(strip: Cloud) -> dict[str, float | str]:
    """Finds the least distance between two returns of a pulse."""
    steps_m = np.diff(strip.xyz_m, axis=0)
    follows = (np.diff(strip.return_number.astype(int)) == 1) & (np.diff(strip.gps_time_s) == 0)
    follows &= np.hypot(*steps_m[:, :2].T) < -steps_m[:, 2]
    if follows.sum() < _LEAST_PULSES:
        return {}
    return {
        "dead_zone_m": round(float(np.percentile(np.linalg.norm(steps_m[follows], axis=1), 2)), 1)
    }
