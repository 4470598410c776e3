"""One sweep as a file that other programs read."""

import io
from collections.abc import Callable
from pathlib import Path

import numpy as np

from ..files import StrPath, check_output_file, write_whole
from ..maps.georeference import Georeference
from ..samples import Sweep
from .archives import write_npz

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
        write_whole(path, _las(sweep, georeference or Georeference(), compress=suffix == ".laz"))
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


def _las(sweep: Sweep, georeference: Georeference, compress: bool) -> bytes:
    import laspy
    from laspy.vlrs.known import WktCoordinateSystemVlr
    from rasterio.crs import CRS

    header = laspy.LasHeader(version="1.4", point_format=6)
    header.generating_software = "Sensorscape"
    header.scales = np.full(3, 0.0001)
    header.offsets = np.round(sweep.world_from_sensor[:3, 3] + georeference.origin_m)
    header.global_encoding.wkt = True
    if georeference.crs:
        header.vlrs.append(WktCoordinateSystemVlr(CRS.from_user_input(georeference.crs).to_wkt()))
    extras = ("range", "ring", "instance", "semantic")
    header.add_extra_dims([laspy.ExtraBytesParams(name, sweep[name].dtype) for name in extras])

    count = len(sweep["range"])
    cloud = laspy.LasData(header, laspy.ScaleAwarePointRecord.zeros(count, header=header))
    if count:
        cloud.x, cloud.y, cloud.z = (sweep.xyz_world() + georeference.origin_m).T
        cloud.intensity = np.round(sweep["intensity"] * 65535).astype(np.uint16)
        cloud.gps_time = sweep.time_s + sweep["time"].astype(np.float64)
        cloud.return_number = cloud.number_of_returns = np.ones(count, np.uint8)
        for name in extras:
            cloud[name] = sweep[name]
    stream = io.BytesIO()
    cloud.write(stream, do_compress=compress)
    return stream.getvalue()
