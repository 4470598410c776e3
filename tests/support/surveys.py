"""Made-up airborne surveys of known geometry, as columns, as clouds and as files."""

import struct

import laspy
import numpy as np
from laspy.vlrs.known import WktCoordinateSystemVlr
from laspy.vlrs.vlrlist import VLRList
from rasterio.crs import CRS

from sensorscape import Georeference
from sensorscape.sim.surveys.clouds import Cloud
from sensorscape.sim.surveys.columns import TYPES

UTM, CORNER_M = "EPSG:32633", (500_000.0, 5_000_000.0, 0.0)


def slope(x, y):
    return 300 + 0.3 * x - 0.1 * y


def forest(size_m=60, pulses_per_m2=4, ground=slope, through=0.3, cover=0.7, seed=0):
    """Returns the columns of a scan of clumps of trees 10 to 25 m high, from (0, 0) to `size_m`.

    `through` is the share of the pulses on trees that have a second return, from the ground.
    """
    random, count = np.random.default_rng(seed), int(size_m**2 * pulses_per_m2)
    x, y = random.uniform(0, size_m, (2, count))
    clumps = np.sin(x / 2.3 + np.sin(y / 7)) + np.sin(y / 2.9 + np.sin(x / 9))
    is_tree = clumps > np.quantile(clumps, 1 - cover) if cover else np.zeros(count, bool)
    above_m = is_tree * (19 + 3 * clumps - random.uniform(0, 3, count))
    has_two = is_tree & (random.random(count) < through)
    pulse = np.repeat(np.arange(count), 1 + has_two)
    is_second = np.append(False, pulse[1:] == pulse[:-1])
    above_m = np.where(is_second, 0, above_m[pulse])
    return {
        "xyz_m": np.column_stack([x[pulse], y[pulse], ground(x[pulse], y[pulse]) + above_m]),
        "return_number": 1 + is_second,
        "number_of_returns": 1 + has_two[pulse],
        "classification": np.where(above_m > 0, 1, 2),
        "strip": 7 + (x[pulse] > size_m / 2),
        "scan_angle_deg": np.round(30 * (y[pulse] / size_m - 0.5)),
        "scan_direction": pulse % 2 == 0,
        "gps_time_s": 3e8 + pulse * 1e-5,
    }


def part_of(columns, rows):
    return {key: column[rows] for key, column in columns.items()}


def unclassified(columns):
    return columns | {"classification": np.ones_like(columns["classification"])}


def with_points(columns, xyz_m, classification=1):
    """Appends single returns."""
    added = part_of(columns, np.zeros(len(xyz_m), int))
    added |= {"xyz_m": np.asarray(xyz_m), "classification": np.full(len(xyz_m), classification)}
    return {key: np.concatenate([columns[key], added[key]]) for key in columns}


def cloud_of(columns):
    arrays = {key: columns[key].astype(kind) for key, kind in TYPES.items()}
    return Cloud(name="plot", georeference=Georeference(), source_crs=None, **arrays)


def geo_keys(keys, doubles=()):
    """Returns the records of GeoTIFF keys. A value in a list is an index into `doubles`."""
    rows = [(1, 1, 0, len(keys))]
    rows += [(k, 34736, 1, v[0]) if isinstance(v, list) else (k, 0, 1, v) for k, v in keys.items()]
    data = {34735: np.array(rows, "<u2").tobytes(), 34736: np.array(doubles, "<f8").tobytes()}
    return [laspy.VLR("LASF_Projection", n, "", content) for n, content in data.items() if content]


def write_las(
    path, columns, crs=UTM, *, xyz=None, version="1.4", point_format=6, scale=0.001, offsets=None,
    records=(), extended=False, **fields,
):  # fmt: skip
    """Writes the columns at `CORNER_M`, or with the numbers `xyz`. `crs` is written as WKT."""
    xyz = columns["xyz_m"] + CORNER_M if xyz is None else xyz
    header = laspy.LasHeader(version=max(version, "1.1"), point_format=point_format)
    header.scales = np.array([scale, scale, 0.001])
    header.offsets = np.floor(xyz[0] if len(xyz) else CORNER_M) if offsets is None else offsets
    header.vlrs.extend(records)
    las = laspy.LasData(header)
    if crs:
        wkt = WktCoordinateSystemVlr(CRS.from_user_input(crs).to_wkt())
        las.header.global_encoding.wkt = version == "1.4"
        las.evlrs = VLRList()
        (las.evlrs if extended else las.vlrs).append(wkt)
    las.x, las.y, las.z = xyz.T
    angles = columns["scan_angle_deg"]
    values = {key: columns[key] for key in ("return_number", "number_of_returns", "classification")}
    values |= {
        "point_source_id": columns["strip"],
        "scan_direction_flag": columns["scan_direction"].astype(np.uint8),
        "gps_time": columns["gps_time_s"],
        "scan_angle": np.round(angles / 0.006),
        "scan_angle_rank": angles,
    }
    for name in set(las.point_format.dimension_names) & (values | fields).keys():
        las[name] = (values | fields)[name]
    path.parent.mkdir(parents=True, exist_ok=True)
    las.write(path)
    if version == "1.0":  # which laspy reads, but no longer writes
        patch(path, 25, "<B", 0)
    return path


def patch(path, place, layout, *values):
    data = bytearray(path.read_bytes())
    struct.pack_into(layout, data, place, *values)
    path.write_bytes(data)
