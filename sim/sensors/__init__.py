"""Sensors and rigs. A new sensor is a module here, an entry below and a field of `RigSettings`."""

from .base import Sensor
from .camera.sensor import Camera
from .camera.settings import CameraSettings
from .gas.anemometer import Anemometer, AnemometerSettings
from .gas.mox import Mox, MoxSettings
from .gas.pid import Pid, PidSettings
from .gas.tdlas import Tdlas, TdlasSettings
from .lidar.sensor import Lidar
from .lidar.settings import LidarSettings
from .navigation.gnss import Gnss, GnssSettings
from .navigation.imu import Imu, ImuSettings
from .navigation.magnetometer import Magnetometer, MagnetometerSettings
from .settings import SensorSettings

SENSOR_TYPES: dict[str, type[Sensor]] = {
    sensor.kind: sensor
    for sensor in (Lidar, Camera, Mox, Pid, Anemometer, Tdlas, Imu, Magnetometer, Gnss)
}

__all__ = [
    "SENSOR_TYPES", "AnemometerSettings", "Camera", "CameraSettings", "GnssSettings", "ImuSettings",
    "Lidar", "LidarSettings", "MagnetometerSettings", "MoxSettings", "PidSettings",
    "Sensor", "SensorSettings", "TdlasSettings",
]  # fmt: skip
