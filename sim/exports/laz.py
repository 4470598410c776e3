"""Exports all the sweeps of a recording's lidars as georeferenced point clouds."""

from pathlib import Path

from ..base.errors import InputError
from ..base.files import check_output_file, whole_folder
from ..recording import layout
from ..recording.reader import Stream
from ..samples.types import Sweep
from ..world.labels import TERRAIN_CLASS
from .las import write_las
from .registry import Exporter, ExportJob, register_exporter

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
