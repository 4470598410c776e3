"""Writes a single lidar sweep as a point-cloud file."""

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
    """Writes one sweep in the format that the file name's ending gives.

    An .npz file holds the sweep as a recording does, in the sensor's frame. PLY and PCD files hold
    scene coordinates. LAS and LAZ files hold map coordinates and the CRS.

    Args:
        sweep: The sweep to write.
        path: A file name that ends in .npz, .ply, .pcd, .laz or .las. An existing file is replaced.
        georeference: Where the scene lies on the map, such as `recording.georeference`. Only LAS
            and LAZ use it. Without it they hold scene coordinates and no CRS.

    Raises:
        InputError: The ending is not supported, or the folder may not be written to.
        OutputError: The file cannot be written.
    """
    path = Path(path)
    check_output_file(path, SUFFIXES)
    suffix = path.suffix.lower()
    if suffix == ".npz":
        write_npz(path, sweep)
    elif suffix in (".las", ".laz"):
        from .laz import LasFrame, write_las  # late, as laspy is slow to load

        centre_m = sweep.world_from_sensor[:3, 3]
        write_las(path, [(1, sweep)], LasFrame(georeference or Georeference()), centre_m)
    else:
        columns = dict(sweep) | dict(zip("xyz", sweep.xyz_world().T, strict=True))
        rows = np.rec.fromarrays([columns[name] for name in _FIELDS], list(_FIELDS.items()))
        header = _ply_header(len(rows)) if suffix == ".ply" else _pcd_header(len(rows))
        write_whole(path, header.encode() + rows.tobytes())


def _ply_header(count: int) -> str:
    fields = "".join(f"property {_PLY_TYPES[dtype]} {name}\n" for name, dtype in _FIELDS.items())
    return f"ply\nformat binary_little_endian 1.0\nelement vertex {count}\n{fields}end_header\n"


def _pcd_header(count: int) -> str:
    return (
        f"VERSION 0.7\nFIELDS {' '.join(_FIELDS)}\n"
        f"SIZE {' '.join(dtype[2] for dtype in _FIELDS.values())}\n"
        f"TYPE {' '.join(dtype[1].upper() for dtype in _FIELDS.values())}\n"
        f"COUNT{' 1' * len(_FIELDS)}\n"
        f"WIDTH {count}\nHEIGHT 1\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS {count}\nDATA binary\n"
    )
