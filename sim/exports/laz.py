"""Writes lidar sweeps as georeferenced LAS 1.4 or LAZ point clouds."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import laspy
import numpy as np
from laspy.vlrs.known import WktCoordinateSystemVlr
from rasterio.crs import CRS

from ..base.errors import InputError
from ..base.files import check_output_file, whole_file, whole_folder
from ..maps.georeference import Georeference
from ..maps.projection import crs_named, reproject, vertical_unit_m
from ..recording import layout
from ..recording.reader import Stream
from ..samples.types import Sweep
from .las_classes import asprs_classes
from .registry import Exporter, ExportJob, register_exporter

_EXTRAS = {"range": np.float32, "ring": np.uint16, "instance": np.uint32, "semantic": np.uint32}
# The fields of a point, by the columns that a sweep may have for them.
_FIELDS = {
    "return_number": "return_number", "number_of_returns": "number_of_returns",
    "scan_direction": "scan_direction_flag", "edge_of_line": "edge_of_flight_line",
    "strip": "point_source_id",
}  # fmt: skip
_SUFFIXES = (".laz", ".las")
_SCAN_ANGLE_STEP_DEG = 0.006
# Adjusted standard GPS time counts from 10⁹ s after 6 January 1980, and has no leap seconds.
_UNIX_TIME_AT_ADJUSTED_ZERO_S = 315_964_800 + 10**9 - 18


@dataclass(frozen=True)
class LasFrame:
    """What turns the scene's places, times and classes into those of a file."""

    georeference: Georeference
    classes: Mapping[str, int] = field(default_factory=dict)
    target: CRS | None = None  # in place of the scene's own
    start_time_s: float = 0.0  # as Unix time, or 0 for times from the start of the run
    credit: str = ""

    @cached_property
    def scene_crs(self) -> CRS | None:
        return CRS.from_user_input(self.georeference.crs) if self.georeference.crs else None

    def coordinates(self, xyz_m: np.ndarray) -> np.ndarray:
        """Returns the file's coordinates. Heights take the CRS's vertical or horizontal unit."""
        placed = xyz_m + self.georeference.origin_m
        if target := self.target:
            placed[:, :2] = reproject(self.scene_crs, target, placed[:, :2])
            ground_unit_m = target.linear_units_factor[1] if target.is_projected else 1
            placed[:, 2] /= vertical_unit_m(target) or ground_unit_m
            if not np.isfinite(placed).all():
                raise InputError("The scene lies outside the CRS for LAS files. Choose another.")
        return np.asarray(placed)

    @property
    def gps_start_s(self) -> float:
        return self.start_time_s and self.start_time_s - _UNIX_TIME_AT_ADJUSTED_ZERO_S


@register_exporter
class LazExporter(Exporter):
    name = "laz"
    sample_types = (Sweep,)

    def write(self, job: ExportJob) -> None:
        """Writes one file if the output ends in .laz or .las, and else a file for each lidar."""
        lidars = list(enumerate(job.streams, 1))
        if job.out.suffix.lower() in _SUFFIXES:
            check_output_file(job.out, _SUFFIXES)
            if job.out.exists():
                raise InputError(f"{job.out}: exists already. Choose another name, or remove it.")
            _write_file(job, job.out, lidars)
            return
        with whole_folder(job.out) as draft:
            for number, lidar in lidars:
                name = layout.folder_of(lidar.path).with_suffix(".laz")
                _write_file(job, draft / name, [(number, lidar)])


def _write_file(job: ExportJob, path: Path, lidars: list[tuple[int, Stream]]) -> None:
    recording, target = job.recording, None
    if name := job.crs or recording.manifest.get("settings", {}).get("las_crs"):
        if not recording.georeference.crs:
            raise InputError(
                f"{recording.folder}: has no place on the Earth, so it cannot be written in "
                "another CRS. Export it without one, or record with a map that has a CRS."
            )
        target = crs_named(name, str(recording.folder))
    frame = LasFrame(
        recording.georeference, recording.classes, target, job.start_time_s, recording.credit
    )
    start_m = recording.trajectory(lidars[0][1].rig).matrices[0, :3, 3]
    sweeps = ((n, job.read(lidar, index)) for n, lidar in lidars for index in range(len(lidar)))
    named = (name for _, lidar in lidars for name in lidar.facts.get("las_extras", ()))
    write_las(path, sweeps, frame, start_m, _EXTRAS | dict.fromkeys(named, np.float32))


def write_las(
    path: Path,
    sweeps: Iterable[tuple[int, Sweep]],
    frame: LasFrame,
    centre_m: np.ndarray,
    extras: Mapping[str, Any] = _EXTRAS,
) -> None:
    """Writes pairs of a point source id and a sweep, with one sweep in memory at a time."""
    header = _header(frame, centre_m)
    header.add_extra_dims([laspy.ExtraBytesParams(*extra) for extra in extras.items()])
    options = {"header": header, "do_compress": path.suffix.lower() == ".laz", "closefd": False}
    with whole_file(path) as stream:
        try:
            with laspy.open(stream, "w", **options) as writer:
                for source, sweep in sweeps:
                    if len(sweep["range"]):
                        writer.write_points(_points(header, source, sweep, frame))
        except OverflowError:
            raise InputError(
                f"{path}: cannot hold points over 200 km apart. Export a shorter run."
            ) from None
        except RuntimeError as error:  # the compressor reports a full disk in this way
            raise OSError(str(error)) from error


def _header(frame: LasFrame, centre_m: np.ndarray) -> Any:
    header = laspy.LasHeader(version="1.4", point_format=6)
    header.generating_software = "Sensorscape"
    header.scales = np.full(3, 0.001 if frame.target else 0.0001)
    if frame.target and frame.target.is_geographic:
        header.scales = np.array([2e-9, 2e-9, 0.001])
    header.offsets = np.round(frame.coordinates(centre_m[None])[0])
    header.global_encoding.wkt = True
    if frame.start_time_s:
        header.global_encoding.gps_time_type = laspy.header.GpsTimeType.STANDARD
    if crs := frame.target or frame.scene_crs:
        header.vlrs.append(WktCoordinateSystemVlr(crs.to_wkt()))
    if frame.credit:  # as the standard's "text area description", which is ASCII
        text = frame.credit.replace("©", "(c)").encode("ascii", "replace")
        header.vlrs.append(laspy.VLR("LASF_Spec", 3, "Credit", text + b"\0"))
    return header


def _points(header: Any, source: int, sweep: Sweep, frame: LasFrame) -> Any:
    count = len(sweep["range"])
    points = laspy.ScaleAwarePointRecord.zeros(count, header=header)
    points.x, points.y, points.z = frame.coordinates(sweep.xyz_world()).T
    points["classification"] = asprs_classes(sweep, frame.classes)
    points["intensity"] = np.round(np.clip(sweep["intensity"], 0, 1) * 65535).astype(np.uint16)
    points["gps_time"] = frame.gps_start_s + sweep.time_s + sweep["time"].astype(np.float64)
    points["point_source_id"] = np.full(count, source)
    points["return_number"] = points["number_of_returns"] = np.ones(count, np.uint8)
    if "scan_angle_deg" in sweep:
        points["scan_angle"] = np.rint(sweep["scan_angle_deg"] / _SCAN_ANGLE_STEP_DEG).astype("i2")
    extras = {name: name for name in header.point_format.extra_dimension_names}
    for column, name in (_FIELDS | extras).items():
        if column in sweep:
            points[name] = sweep[column]
    return points
