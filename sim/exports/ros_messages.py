"""Samples as ROS 2 messages."""

import struct
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

import numpy as np
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from ..geometry.poses import quaternions_of
from ..samples.types import Frame, Reading, Sweep

LIVOX_CLOUD = "livox_ros_driver2/msg/CustomMsg"
_LIVOX_TYPES = {
    "livox_ros_driver2/msg/CustomPoint": "uint32 offset_time, float32 x, float32 y, float32 z, "
    "uint8 reflectivity, uint8 tag, uint8 line",
    LIVOX_CLOUD: "std_msgs/Header header, uint64 timebase, uint32 point_num, uint8 lidar_id, "
    "uint8[3] rsvd, livox_ros_driver2/CustomPoint[] points",
}
_DATATYPES = {"|u1": 2, "<u2": 4, "<u4": 6, "<f4": 7}
_IMAGE_TOPICS = {"color": "image_raw", "xyz": "xyz_image"}

Message = tuple[str, Any]  # the topic below the sensor's own, and the message


@cache
def typestore() -> Any:
    store = get_typestore(Stores.ROS2_HUMBLE)
    for name, fields in _LIVOX_TYPES.items():
        store.register(get_types_from_msg(fields.replace(", ", "\n"), name))
    return store


def new(name: str, *values: Any, **fields: Any) -> Any:
    return typestore().types[name.replace("/", "/msg/")](*values, **fields)


def stamp(time_ns: int) -> Any:
    return new("builtin_interfaces/Time", *divmod(time_ns, 10**9))


def header(time_ns: int, frame: str) -> Any:
    return new("std_msgs/Header", stamp(time_ns), frame)


def transform(head: Any, child: str, matrix: np.ndarray) -> Any:
    placed = new("geometry_msgs/Transform", _vector(matrix[:3, 3]), _quaternion(matrix))
    return new("geometry_msgs/TransformStamped", head, child, placed)


def pose_stamped(head: Any, matrix: np.ndarray) -> Any:
    place = new(
        "geometry_msgs/Pose", new("geometry_msgs/Point", *matrix[:3, 3]), _quaternion(matrix)
    )
    return new("geometry_msgs/PoseStamped", head, place)


def point_cloud(head: Any, sweep: Sweep, layout: str) -> Any:
    """With the fields of that maker's driver, and the ids."""
    columns = dict(zip("xyz", sweep["xyz"].T.astype("<f4"), strict=True))
    columns["intensity"] = sweep["intensity"].astype("<f4")
    if layout == "velodyne":
        columns |= {"ring": sweep["ring"].astype("<u2"), "time": sweep["time"].astype("<f4")}
    else:
        dark = np.zeros(len(sweep["ring"]), "<u2")
        columns |= {
            "t": _nanoseconds(sweep),
            "reflectivity": _reflectivity(sweep).astype("<u2"),
            "ring": sweep["ring"].astype("u1"),
            "noise": dark,
            "ambient": dark,
            "range": np.rint(sweep["range"] * 1000.0).astype("<u4"),
        }
    columns |= {
        name: sweep[name] for name in ("instance", "semantic", "return_number") if name in sweep
    }
    rows = _records(columns)
    fields = [
        new("sensor_msgs/PointField", name, offset, _DATATYPES[dtype.str], 1)
        for name, (dtype, offset, *_) in (rows.dtype.fields or {}).items()
    ]
    return new(
        "sensor_msgs/PointCloud2", head, height=1, width=len(rows), fields=fields,
        is_bigendian=False, point_step=rows.itemsize, row_step=rows.nbytes,
        data=rows.view(np.uint8), is_dense=True,
    )  # fmt: skip


def livox_bytes(head: Any, sweep: Sweep) -> bytes:
    """Serialised here, because an object for each point would take far longer."""
    count, time_ns = len(sweep["ring"]), head.stamp.sec * 10**9 + head.stamp.nanosec
    empty = typestore().types[LIVOX_CLOUD](head, time_ns, count, 0, np.zeros(3, np.uint8), [])
    columns = {"offset_time": _nanoseconds(sweep)} | dict(
        zip("xyz", sweep["xyz"].T.astype("<f4"), strict=True)
    )
    columns |= {
        "reflectivity": _reflectivity(sweep),
        "tag": np.zeros(count, "u1"),
        "line": sweep["ring"].astype("u1"),
    }
    start = bytes(typestore().serialize_cdr(empty, LIVOX_CLOUD, little_endian=True))[:-4]
    return start + struct.pack("<I", count) + _records(columns).tobytes()[:-1]  # no padding ends it


def frame_messages(head: Any, frame: Frame, baseline_m: float) -> Iterator[Message]:
    lens = frame.lens
    (width, height), intrinsics = lens.size_px, lens.intrinsics
    projection = np.column_stack([intrinsics, (-intrinsics[0, 0] * baseline_m + 0.0, 0, 0)])
    yield "camera_info", new(
        "sensor_msgs/CameraInfo", head, height, width, lens.model,
        np.array(lens.distortion or [0.0] * 5), intrinsics.ravel(), np.eye(3).ravel(),
        projection.ravel(), 0, 0, new("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False),
    )  # fmt: skip
    for name in frame.pictures:
        pixels = np.atleast_3d(frame[name])
        if pixels.dtype.itemsize == 1:
            pixels = pixels * np.uint8(255) if pixels.dtype == bool else pixels
            encoding = {1: "mono8", 3: "rgb8"}.get(pixels.shape[2], f"8UC{pixels.shape[2]}")
        elif pixels.dtype.kind == "f":
            pixels, encoding = pixels.astype("<f4"), f"32FC{pixels.shape[2]}"
        else:  # ROS has no unsigned 32 bits, so the same bits go as signed
            pixels, encoding = pixels.astype("<u4"), f"32SC{pixels.shape[2]}"
        data = np.ascontiguousarray(pixels).view(np.uint8).ravel()
        image = new(
            "sensor_msgs/Image",
            head,
            *pixels.shape[:2],
            encoding,
            0,
            len(data) // len(pixels),
            data,
        )
        yield _IMAGE_TOPICS.get(name, name), image


def reading_messages(head: Any, reading: Reading, facts: Mapping[str, Any]) -> Iterator[Message]:
    def vector(pattern: str, scale: float = 1.0, axes: str = "xyz") -> Any:
        return _vector([scale * float(reading[pattern.format(axis)]) for axis in axes])

    def covariance(sigmas: Any) -> np.ndarray:
        return np.diag(np.square(sigmas, dtype=float)).ravel()

    match facts["kind"]:
        case "imu":
            yield "data", new(
                "sensor_msgs/Imu", head, _quaternion(reading.world_from_sensor), np.zeros(9),
                vector("gyro_{}_rad_s"), covariance(facts["white_noise"][3:]),
                vector("accel_{}_m_s2"), covariance(facts["white_noise"][:3]),
            )  # fmt: skip
        case "magnetometer":
            yield (
                "mag",
                new("sensor_msgs/MagneticField", head, vector("field_{}_ut", 1e-6), np.zeros(9)),
            )
        case "gnss":
            place = (float(reading[n]) for n in ("latitude_deg", "longitude_deg", "altitude_m"))
            has_fix, by_gps, is_diagonal = 0, 1, 2
            yield "fix", new(
                "sensor_msgs/NavSatFix", head, new("sensor_msgs/NavSatStatus", has_fix, by_gps),
                *place, covariance(facts["position_sigma_m"]), is_diagonal,
            )  # fmt: skip
        case _:
            for name in reading.measured:
                yield name, new("std_msgs/Float64", float(reading[name]))


def _records(columns: dict[str, np.ndarray]) -> np.ndarray:
    layout = np.dtype([(name, values.dtype) for name, values in columns.items()], align=True)
    rows = np.zeros(len(columns["x"]), layout)
    for name, values in columns.items():
        rows[name] = values
    return rows


def _nanoseconds(sweep: Sweep) -> np.ndarray:
    return np.rint(sweep["time"].astype(np.float64) * 1e9).astype("<u4")


def _reflectivity(sweep: Sweep) -> np.ndarray:
    return np.rint(255 * np.clip(sweep["intensity"], 0, 1)).astype("u1")


def _vector(values: Any) -> Any:
    return new("geometry_msgs/Vector3", *values)


def _quaternion(matrix: np.ndarray) -> Any:
    return new("geometry_msgs/Quaternion", *quaternions_of(matrix[None])[0])
