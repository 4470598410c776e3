"""Sensors and rigs. A new sensor is a module here, an entry below and a field of `RigSettings`."""

from .anemometer import Anemometer, AnemometerSettings
from .base import Sensor, SensorSettings
from .camera import Camera, CameraSettings
from .lidar import Lidar, LidarSettings
from .mox import Mox, MoxSettings
from .pid import Pid, PidSettings
from .rig import RigSettings
from .tdlas import Tdlas, TdlasSettings

SENSOR_TYPES: dict[str, type[Sensor]] = {
    sensor.kind: sensor for sensor in (Lidar, Camera, Mox, Pid, Anemometer, Tdlas)
}

__all__ = [
    "SENSOR_TYPES",
    "AnemometerSettings",
    "Camera",
    "CameraSettings",
    "Lidar",
    "LidarSettings",
    "MoxSettings",
    "PidSettings",
    "RigSettings",
    "Sensor",
    "SensorSettings",
    "TdlasSettings",
]
