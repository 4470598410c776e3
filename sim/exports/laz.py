"""All the sweeps of the lidars as georeferenced point clouds."""

from collections.abc import Iterable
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
        """One file if the output is named like one, and otherwise a file for each lidar."""
        lidars = list(enumerate(job.streams, 1))
        if job.out.suffix.lower() in _SUFFIXES:
            check_output_file(job.out, _SUFFIXES)
            if job.out.exists():
                raise InputError(f"{job.out}: exists already. Choose another name, or remove it.")
            _write_file(job, job.out, lidars)
            return
        with whole_folder(job.out) as draft:
            for number, lidar in lidars:
                _write_file(
                    job, draft / layout.folder_of(lidar.path).with_suffix(".laz"), [(number, lidar)]
                )


def _write_file(job: ExportJob, path: Path, lidars: Iterable[tuple[int, Stream]]) -> None:
    recording, lidars = job.recording, list(lidars)
    start_m = recording.trajectory(lidars[0][1].rig).matrices[0, :3, 3]
    sweeps = ((n, job.read(lidar, index)) for n, lidar in lidars for index in range(len(lidar)))
    write_las(path, sweeps, recording.georeference, start_m, recording.classes.get(TERRAIN_CLASS))
