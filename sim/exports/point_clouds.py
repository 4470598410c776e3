"""One sweep as a file that other programs read."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from ..base.files import StrPath, check_output_file, write_whole
from ..formats.archives import write_npz
from ..maps.georeference import Georeference
from ..samples.types import Sweep

SUFFIXES = (".npz", ".ply", ".pcd", ".laz", ".las")

_FIELDS = {
    "x": "<f4", "y": "<f4", "z": "<f4", "intensity": "<f4", "range": "<f4", "time": "<f4",
    "ring": "<u2", "instance": "<u4", "semantic": "<u4",
}  # fmt: skip
_PLY_TYPES = {"<f4": "float", "<u2": "uint16", "<u4": "uint32"}  # Open3D skips a "ushort"


def write_point_cloud(
    sweep: Sweep, path: StrPath, georeference: Georeference | None = None
) -> None:
    """Writes the format that the name's ending gives.

    An .npz file is a sweep as in a recording, in the sensor's frame. PLY and PCD hold scene
    coordinates. LAS and LAZ hold map coordinates, with the CRS.
    """
    path = Path(path)
    check_output_file(path, SUFFIXES)
    suffix = path.suffix.lower()
    if suffix == ".npz":
        write_npz(path, sweep)
    elif suffix in (".las", ".laz"):
        from .las import write_las

        write_las(
            path, [(1, sweep)], georeference or Georeference(), sweep.world_from_sensor[:3, 3]
        )
    else:
        header: Callable[[int], list[str]] = _ply_header if suffix == ".ply" else _pcd_header
        rows = _rows(sweep)
        write_whole(path, "\n".join([*header(len(rows)), ""]).encode() + rows.tobytes())


def _rows(sweep: Sweep) -> np.ndarray:
    columns = dict(sweep) | dict(zip("xyz", sweep.xyz_world().T, strict=True))
    rows = np.empty(len(sweep["range"]), list(_FIELDS.items()))
    for name in _FIELDS:
        rows[name] = columns[name]
    return rows


def _ply_header(count: int) -> list[str]:
    return [
        "ply",
        "format binary_little_endian 1.0",
        f"element vertex {count}",
        *(f"property {_PLY_TYPES[layout]} {name}" for name, layout in _FIELDS.items()),
        "end_header",
    ]


def _pcd_header(count: int) -> list[str]:
    return [
        "VERSION 0.7",
        "FIELDS " + " ".join(_FIELDS),
        "SIZE " + " ".join(layout[2] for layout in _FIELDS.values()),
        "TYPE " + " ".join(layout[1].upper() for layout in _FIELDS.values()),
        "COUNT" + " 1" * len(_FIELDS),
        f"WIDTH {count}",
        "HEIGHT 1",
        "VIEWPOINT 0 0 0 1 0 0 0",
        f"POINTS {count}",
        "DATA binary",
    ]
