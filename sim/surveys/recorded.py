"""Gathers the sweeps of a recording into one set of points."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ..base.errors import InputError
from ..base.steps import checkpoint
from ..exports.las_classes import asprs_classes
from ..maps.georeference import Georeference
from ..recording.reader import open_recording
from ..samples.types import Sweep
from .columns import NOISE_CLASSES, Columns, GrowingColumns


def read_recorded(folder: Path) -> tuple[GrowingColumns, Georeference]:
    """Returns the points of all sensors that an export to LAZ takes, and their georeference."""
    recording = open_recording(folder)
    streams = [stream for stream in recording.values() if stream.sample_type is Sweep]
    points, done, total = GrowingColumns(str(folder)), 0, sum(map(len, streams))
    east_m, north_m, up_m = recording.georeference.origin_m
    centre_m = None
    for strip, stream in enumerate(streams, 1):
        for sweep in stream:
            checkpoint(done := done + 1, total)
            if len(sweep["range"]):
                xyz_m = sweep.xyz_world()
                centre_m = np.round(xyz_m[0, :2]) if centre_m is None else centre_m
                xyz_m -= (*centre_m, -up_m)
                points.add(_columns_of(sweep, strip, recording.classes) | {"xyz_m": xyz_m})
    points.drop(np.isin(points.columns["classification"], NOISE_CLASSES))
    if centre_m is None or not points.count:
        cause = "its lidars have hit nothing" if streams else "has no lidar"
        raise InputError(f"{folder}: {cause}. Record a scene with a lidar that sees the ground.")
    origin_m = (east_m + float(centre_m[0]), north_m + float(centre_m[1]), 0.0)
    return points, Georeference(recording.georeference.crs, origin_m)


def _columns_of(sweep: Sweep, strip: int, classes: Mapping[str, int]) -> Columns:
    ones = np.ones(len(sweep["range"]), np.uint8)
    return {
        "return_number": sweep.get("return_number", ones),
        "number_of_returns": sweep.get("number_of_returns", ones),
        "classification": asprs_classes(sweep, classes),
        "strip": sweep.get("strip", np.full(len(ones), strip)),
        "scan_angle_deg": sweep.get("scan_angle_deg", 0 * ones),
        "scan_direction": sweep.get("scan_direction", 0 * ones),
        "gps_time_s": sweep.time_s + sweep["time"].astype(np.float64),
    }
