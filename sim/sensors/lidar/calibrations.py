"""Reads a lidar from its maker's calibration file, and fills the gaps from the nearest preset."""

import math
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...base.errors import InputError
from ...formats.documents import DocumentNode, read_document
from ...formats.number_tables import read_table
from .patterns import FixedColumns, FixedRate
from .presets import MODELS, LidarModel

MAX_BEAMS, MAX_COLUMNS = 1024, 16384
SUFFIXES = (".yaml", ".yml", ".xml", ".json", ".csv")

_YAML_KEYS = (
    "laser_id", "vert_correction", "rot_correction",
    "vert_offset_correction", "horiz_offset_correction",
)  # fmt: skip
_XML_KEYS = (
    "id_", "vertCorrection_", "rotCorrection_", "vertOffsetCorrection_", "horizOffsetCorrection_"
)  # fmt: skip


def read_calibration(path: Path) -> LidarModel:
    """Returns the lidar of a Velodyne YAML or XML, an Ouster JSON or a Hesai CSV file."""
    if path.suffix.lower() == ".csv":
        return _hesai(path)
    root = read_document(path)
    if lasers := root.get("lasers"):
        return _velodyne_yaml(root, lasers)
    if database := root.get("DB"):
        return _velodyne_xml(database)
    if root.get("beam_altitude_angles") or root.get("beam_intrinsics"):
        return _ouster(root)
    raise root.error(
        "is no lidar calibration. Give a Velodyne YAML or XML, an Ouster JSON or a Hesai CSV."
    )


def _velodyne_yaml(root: DocumentNode, lasers: DocumentNode) -> LidarModel:
    beams = _velodyne_beams(lasers, list(lasers), _YAML_KEYS, [math.degrees(1)] * 2 + [1, 1])
    if (count := root.get("num_lasers")) and count.number() != len(beams):
        raise count.error(f"num_lasers is {count.text}, but {len(beams)} are listed. Restore it.")
    step = root.get("distance_resolution")
    return _velodyne(beams, step.number(0, 1) if step else None)


def _velodyne_xml(database: DocumentNode) -> LidarModel:
    def items(parent: DocumentNode | None) -> list[DocumentNode]:
        return [item for item in parent or () if item.name == "item"]

    unused = {n for n, flag in enumerate(items(database.get("enabled_"))) if not flag.number()}
    points = database["points_"]
    lasers = [item["px"] for n, item in enumerate(items(points)) if n not in unused]
    step = database.get("distLSB_")
    beams = _velodyne_beams(points, lasers, _XML_KEYS, [1, 1, 0.01, 0.01])
    return _velodyne(beams, step.number(0, 100) / 100 if step else None)


def _velodyne_beams(
    parent: DocumentNode, lasers: list[DocumentNode], keys: tuple[str, ...], units: list[float]
) -> np.ndarray:
    """Returns a row for each laser, by id: elevation and azimuth (°), and up and left (m).

    `keys` name the id and these four in the file, and `units` convert the four.
    """
    if not 1 <= len(lasers) <= MAX_BEAMS:
        raise parent.error(f"lists {len(lasers):,} lasers. Give 1 to {MAX_BEAMS:,}.")
    rows: dict[int, list[float]] = {}
    for laser in lasers:
        number = laser[keys[0]].whole_number(0, 1 << 16)
        if number in rows:
            raise laser.error(f"the laser {number} is listed twice. Remove one.")
        values = [laser[keys[1]], *map(laser.get, keys[2:])]
        rows[number] = [
            unit * value.number(-limit / unit, limit / unit) if value else 0.0
            for value, unit, limit in zip(values, units, (90, 180, 1, 1), strict=True)
        ]
    return np.array([rows[number] for number in sorted(rows)])


def _velodyne(beams: np.ndarray, step_m: float | None) -> LidarModel:
    elevations_deg, azimuths_deg, up_m, left_m = beams.T
    name = {16: "vlp16", 64: "hdl64e"}.get(len(beams), "vlp32c")
    if len(beams) == 32 and elevations_deg.min() < -28:
        name = "hdl32e"
    # As in the ROS driver, both offsets are at right angles to the beam.
    elevation, azimuth = np.radians([elevations_deg, azimuths_deg])
    level_m = (-up_m * np.sin(elevation) + 1j * left_m) * np.exp(1j * azimuth)
    origins_m = np.column_stack([level_m.real, level_m.imag, up_m * np.cos(elevation)])
    origins = tuple(map(tuple, origins_m))
    model = _with_beams(MODELS[name], elevations_deg, azimuths_deg, origins_m=origins)
    return replace(model, range_step_m=model.range_step_m if step_m is None else step_m)


def _hesai(path: Path) -> LidarModel:
    angles = [(title, f"{title} (deg)") for title in ("Elevation", "Azimuth")]
    table = read_table(path, [("Channel", "Laser id"), *angles])
    channels, elevations_deg, azimuths_deg = table.values.T
    if not 1 <= len(channels) <= MAX_BEAMS:
        raise InputError(f"{path}: lists {len(channels):,} channels. Give 1 to {MAX_BEAMS:,}.")
    order = np.argsort(channels, kind="stable")
    is_expected = np.empty(len(order), bool)
    is_expected[order] = channels[order] == np.arange(len(order)) + 1
    table.require(is_expected, "its channel is out of step. Number them from 1, each once.")
    table.require(np.abs(elevations_deg) <= 90, "its elevation is beyond 90°. Give degrees.")
    return _with_beams(MODELS["xt32"], elevations_deg[order], -azimuths_deg[order])


def _with_beams(
    model: LidarModel, elevations_deg: np.ndarray, azimuths_deg: np.ndarray, **changes: Any
) -> LidarModel:
    """Returns a preset with other beams. If their number differs, they fire at even intervals."""
    pattern, count = model.pattern, len(elevations_deg)
    assert isinstance(pattern, FixedRate)
    if count != len(pattern.delays_s):
        changes["delays_s"] = tuple(pattern.cycle_s * np.arange(count) / count)
    changes |= {"elevations_deg": tuple(elevations_deg), "azimuths_deg": tuple(azimuths_deg)}
    return replace(model, pattern=replace(pattern, **changes))


def _ouster(root: DocumentNode) -> LidarModel:
    beams = root.get("beam_intrinsics") or root
    altitudes = beams["beam_altitude_angles"]
    if not 1 <= (count := len(list(altitudes))) <= MAX_BEAMS:
        raise altitudes.error(f"lists {count:,} beams. Give 1 to {MAX_BEAMS:,}.")
    ahead_mm = up_mm = 0.0
    if transform := beams.get("beam_to_lidar_transform"):
        ahead_mm, _, up_mm = transform.numbers(16, -1000, 1000)[3:12:4]
    elif offset := beams.get("lidar_origin_to_beam_origin_mm"):
        ahead_mm = offset.number(0, 1000)
    start_deg, height_mm = _ouster_mount(root.get("lidar_intrinsics") or root)
    columns, rate_hz, active = _ouster_mode(root)
    elevations_deg = altitudes.numbers(count, -90, 90)
    azimuths_deg = beams["beam_azimuth_angles"].numbers(count, -180, 180)
    pattern = FixedColumns(
        elevations_deg=tuple(elevations_deg),
        azimuths_deg=tuple(-angle for angle in azimuths_deg),
        origins_m=((ahead_mm / 1000, 0, (up_mm + height_mm) / 1000),) * count,
        range_offset_m=math.hypot(ahead_mm, up_mm) / 1000,
        start_deg=start_deg,
        columns=columns,
        active=active,
    )
    product = (root.get("sensor_info") or root).text_at("prod_line")
    family = re.match(r"os-?([012])", product.lower())
    return replace(MODELS[f"os{family[1] if family else 1}_128"], pattern=pattern, rate_hz=rate_hz)


def _ouster_mount(parent: DocumentNode) -> tuple[float, float]:
    """Returns the lidar frame's heading in degrees and its height in millimetres."""
    if not (transform := parent.get("lidar_to_sensor_transform")):
        return 180.0, 0.0
    matrix = np.reshape(transform.numbers(16, -1000, 1000), (4, 4))
    if not np.allclose(matrix[:3, 2], (0, 0, 1)) or matrix[:2, 3].any():
        raise transform.error("tilts or shifts the lidar. Restore it, and set the mount instead.")
    return math.degrees(math.atan2(matrix[1, 0], matrix[0, 0])), float(matrix[2, 3])


def _ouster_mode(root: DocumentNode) -> tuple[int, float, tuple[int, int] | None]:
    """Returns the number of columns, the rate, and the first and last active column if given."""
    columns, rate_hz = 1024, 10.0
    if mode := (root.get("config_params") or root).get("lidar_mode"):
        match = re.fullmatch(r"([1-9]\d{0,3})x([1-9]\d?)", mode.text.lower())
        if not match:
            raise mode.error(f"lidar_mode is {mode.text[:40]!r}. Give one such as 1024x10.")
        columns, rate_hz = int(match[1]), float(match[2])
    layout = root.get("lidar_data_format") or root.get("data_format") or root
    if stated := layout.get("columns_per_frame"):
        columns = stated.whole_number(1, MAX_COLUMNS)
    if not (window := layout.get("column_window")):
        return columns, rate_hz, None
    first, last = map(int, window.numbers(2, 0, columns - 1))
    return columns, rate_hz, (first, last)
