"""Sensors and rigs. A new sensor is a module here, an entry below and a field of `RigSettings`."""

from .base import Sensor, SensorSettings
from .camera import Camera, CameraSettings
from .lidar import Lidar, LidarSettings
from .rig import RigSettings

SENSOR_TYPES: dict[str, type[Sensor]] = {sensor.kind: sensor for sensor in (Lidar, Camera)}

__all__ = [
    "SENSOR_TYPES",
    "Camera",
    "CameraSettings",
    "Lidar",
    "LidarSettings",
    "RigSettings",
    "Sensor",
    "SensorSettings",
]
