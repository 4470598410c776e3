"""A rig: something that moves and carries sensors."""

from dataclasses import dataclass

from ..settings import (
    Flag,
    Name,
    Number,
    Points,
    Sections,
    SettingError,
    Settings,
    Text,
    setting,
)
from ..settings.declaration import require_distinct
from .anemometer import AnemometerSettings
from .base import SensorSettings
from .camera import CameraSettings
from .lidar import LidarSettings
from .mox import MoxSettings
from .pid import PidSettings
from .tdlas import TdlasSettings


@dataclass(frozen=True, kw_only=True)
class RigSettings(Settings):
    """A vehicle, drone or tripod. It follows its waypoints, or else its Blender animation."""

    name: str = setting("Name", Name(), "The rig's name in the recording")
    object: str = setting(
        "Object", Text(), "An object of the scene that becomes the rig, with its animation", ""
    )
    waypoints_m: tuple[tuple[float, float, float], ...] = setting(
        "Waypoints",
        Points(most=100_000),
        "The places to pass through. With a single one, the rig stands still, facing +x",
        (),
    )
    above_ground: bool = setting(
        "Above Ground",
        Flag(),
        "Whether the waypoints' z is a height above the ground, which the path then follows",
        False,
    )
    speed_m_s: float = setting("Speed", Number(0.001, 1000, "m/s"), "The speed on the path", 5.0)
    lidar: tuple[LidarSettings, ...] = setting("Lidars", Sections(LidarSettings), "Its lidars", ())
    camera: tuple[CameraSettings, ...] = setting(
        "Cameras", Sections(CameraSettings), "Its cameras", ()
    )
    mox: tuple[MoxSettings, ...] = setting(
        "MOX", Sections(MoxSettings), "Its metal-oxide gas sensors", ()
    )
    pid: tuple[PidSettings, ...] = setting(
        "PID", Sections(PidSettings), "Its photoionisation detectors", ()
    )
    anemometer: tuple[AnemometerSettings, ...] = setting(
        "Anemometers", Sections(AnemometerSettings), "Its anemometers", ()
    )
    tdlas: tuple[TdlasSettings, ...] = setting(
        "TDLAS", Sections(TdlasSettings), "Its laser gas sensors", ()
    )

    @property
    def sensors(self) -> tuple[SensorSettings, ...]:
        return (*self.lidar, *self.camera, *self.mox, *self.pid, *self.anemometer, *self.tdlas)

    def check(self) -> None:
        require_distinct("name", (sensor.name for sensor in self.sensors))
        if self.above_ground and not self.waypoints_m:
            raise SettingError("above_ground", "needs waypoints. Add some, or turn it off.")
