"""Writes lidar sweeps as georeferenced LAS 1.4 or LAZ point clouds."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import laspy
import numpy as np
from laspy.vlrs.known import WktCoordinateSystemVlr
from rasterio.crs import CRS

from ..base.errors import InputError
from ..base.files import check_output_file, whole_file, whole_folder
from ..maps.georeference import Georeference
from ..recording import layout
from ..recording.reader import Stream
from ..samples.types import Sweep
from ..world.labels import FIRST_PLANT_ID, TERRAIN_CLASS
from .registry import Exporter, ExportJob, register_exporter

_EXTRAS = {"range": np.float32, "ring": np.uint16, "instance": np.uint32, "semantic": np.uint32}
_UNCLASSIFIED, _GROUND, _HIGH_VEGETATION = 1, 2, 5
_SUFFIXES = (".laz", ".las")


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
    recording = job.recording
    start_m = recording.trajectory(lidars[0][1].rig).matrices[0, :3, 3]
    sweeps = ((n, job.read(lidar, index)) for n, lidar in lidars for index in range(len(lidar)))
    write_las(path, sweeps, recording.georeference, start_m, recording.classes.get(TERRAIN_CLASS))


def write_las(
    path: Path,
    sweeps: Iterable[tuple[int, Sweep]],
    georeference: Georeference,
    centre_m: np.ndarray,
    terrain_class: int | None = None,
) -> None:
    """Writes pairs of a point source id and a sweep, with one sweep in memory at a time."""
    header = laspy.LasHeader(version="1.4", point_format=6)
    header.generating_software = "Sensorscape"
    header.scales, header.offsets = np.full(3, 0.0001), np.round(centre_m + georeference.origin_m)
    header.global_encoding.wkt = True
    if georeference.crs:
        header.vlrs.append(WktCoordinateSystemVlr(CRS.from_user_input(georeference.crs).to_wkt()))
    header.add_extra_dims([laspy.ExtraBytesParams(*extra) for extra in _EXTRAS.items()])
    options = {"header": header, "do_compress": path.suffix.lower() == ".laz", "closefd": False}
    with whole_file(path) as stream:
        try:
            with laspy.open(stream, "w", **options) as writer:
                for source, sweep in sweeps:
                    if len(sweep["range"]):
                        points = _points(header, source, sweep, georeference, terrain_class)
                        writer.write_points(points)
        except OverflowError:
            raise InputError(
                f"{path}: cannot hold points over 200 km apart. Export a shorter run."
            ) from None
        except RuntimeError as error:  # the compressor reports a full disk in this way
            raise OSError(str(error)) from error


def _points(
    header: Any, source: int, sweep: Sweep, georeference: Georeference, terrain_class: int | None
) -> Any:
    count = len(sweep["range"])
    points = laspy.ScaleAwarePointRecord.zeros(count, header=header)
    points.x, points.y, points.z = (sweep.xyz_world() + georeference.origin_m).T
    kinds = [sweep["instance"] >= FIRST_PLANT_ID, sweep["semantic"] == terrain_class]
    points["classification"] = np.select(kinds, [_HIGH_VEGETATION, _GROUND], _UNCLASSIFIED)
    points["intensity"] = np.round(np.clip(sweep["intensity"], 0, 1) * 65535).astype(np.uint16)
    points["gps_time"] = sweep.time_s + sweep["time"].astype(np.float64)
    points["point_source_id"] = np.full(count, source)
    for name in ("return_number", "number_of_returns"):
        points[name] = sweep.get(name, np.ones(count, np.uint8))
    for name in _EXTRAS:
        points[name] = sweep[name]
    return points
