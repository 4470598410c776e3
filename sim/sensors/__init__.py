"""Sensors and rigs. A new sensor is a module here, an entry below and a field of `RigSettings`."""

from .anemometer import Anemometer, AnemometerSettings
from .base import Sensor
from .camera import Camera
from .gnss import Gnss, GnssSettings
from .imaging.settings import CameraSettings
from .imu import Imu, ImuSettings
from .lidar import Lidar
from .magnetometer import Magnetometer, MagnetometerSettings
from .mox import Mox, MoxSettings
from .pid import Pid, PidSettings
from .rig import RigSettings
from .scanning.settings import LidarSettings
from .settings import SensorSettings
from .tdlas import Tdlas, TdlasSettings

SENSOR_TYPES: dict[str, type[Sensor]] = {
    sensor.kind: sensor
    for sensor in (Lidar, Camera, Mox, Pid, Anemometer, Tdlas, Imu, Magnetometer, Gnss)
}

__all__ = [
    "SENSOR_TYPES", "AnemometerSettings", "Camera", "CameraSettings", "GnssSettings", "ImuSettings",
    "Lidar", "LidarSettings", "MagnetometerSettings", "MoxSettings", "PidSettings", "RigSettings",
    "Sensor", "SensorSettings", "TdlasSettings",
]  # fmt: skip
