"""A rig: something that moves and carries sensors."""

from dataclasses import dataclass

from ..sensors.camera.settings import CameraSettings
from ..sensors.gas.anemometer import AnemometerSettings
from ..sensors.gas.mox import MoxSettings
from ..sensors.gas.pid import PidSettings
from ..sensors.gas.tdlas import TdlasSettings
from ..sensors.lidar.settings import LidarSettings
from ..sensors.navigation.gnss import GnssSettings
from ..sensors.navigation.imu import ImuSettings
from ..sensors.navigation.magnetometer import MagnetometerSettings
from ..sensors.settings import SensorSettings
from ..settings import (
    Choice,
    Flag,
    Name,
    Number,
    Places,
    Points,
    Section,
    Sections,
    SettingError,
    Settings,
    Text,
    Vector,
    declared,
    setting,
)
from ..settings.declaration import require_distinct
from ..settings.kinds import POSITION, File
from ..space.settings import ACCELERATION, SPEED, TURN_RATE, PlanSettings


@dataclass(frozen=True, kw_only=True)
class RigSettings(Settings):
    """A vehicle, drone or tripod. It follows its waypoints, its plan, its file or its animation."""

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
        "Whether z is a height above the ground, which a path of waypoints then follows",
        False,
    )
    speed_m_s: float = setting("Speed", SPEED, "The speed on the path; on a plan, the most", 5.0)
    trajectory: tuple[str, ...] = setting(
        "Trajectory", File(), "Timed poses as TUM, CSV or an AirSim recording", ()
    )
    trajectory_frame: str = setting(
        "Coordinates", Choice(("scene", "map")), "Those of the trajectory's file", "scene"
    )
    trajectory_offset_m: tuple[float, float, float] = setting(
        "Shift", POSITION, "Moves the trajectory", (0.0, 0.0, 0.0)
    )
    follow_line: str = setting(
        "Follow Line", Text(), "A power line to fly along: its name, ref or id, or 'longest'", ""
    )
    line_offset_m: tuple[float, float] = setting(
        "Line Offset",
        Vector(Number(-1e4, 1e4, "m"), ("left", "up")),
        "From its masts' tops",
        (15.0, 5.0),
    )
    goals_m: tuple[tuple[float, float, float], ...] = setting(
        "Goals", Places(most=10_000), "The start, and the places to find a way to in turn", ()
    )
    curve: str = setting(
        "Curve", Text(), "A curve of the scene to follow, in place of any goals", ""
    )
    acceleration_m_s2: float = setting(
        "Acceleration", ACCELERATION, "The most on a plan or a curve, in any direction", 1.0
    )
    turn_deg_s: float = setting("Turn Rate", TURN_RATE, "The most on a plan or a curve", 90.0)
    planning: PlanSettings = setting(
        "Planning", Section(PlanSettings), "How the way to its goals is found", PlanSettings()
    )
    lidar: tuple[LidarSettings, ...] = setting("Lidars", Sections(LidarSettings), "Its lidars", ())
    camera: tuple[CameraSettings, ...] = setting(
        "Cameras", Sections(CameraSettings), "Its cameras", ()
    )
    imu: tuple[ImuSettings, ...] = setting("IMUs", Sections(ImuSettings), "Its IMUs", ())
    magnetometer: tuple[MagnetometerSettings, ...] = setting(
        "Magnetometers", Sections(MagnetometerSettings), "Its magnetometers", ()
    )
    gnss: tuple[GnssSettings, ...] = setting("GNSS", Sections(GnssSettings), "Its receivers", ())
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
        lists = (entry.key for entry in declared(RigSettings) if isinstance(entry.kind, Sections))
        return tuple(sensor for key in lists for sensor in getattr(self, key))

    @property
    def path_keys(self) -> list[str]:
        """Those that give it a path. Without one, the scene moves it."""
        keys = ("waypoints_m", "trajectory", "follow_line", "curve" if self.curve else "goals_m")
        return [key for key in keys if getattr(self, key)]

    def check(self) -> None:
        require_distinct("name", (sensor.name for sensor in self.sensors))
        if len(paths := self.path_keys) > 1:
            raise SettingError(paths[1], f"and {paths[0]} are both given. Remove one.")
        heights_m = {goal_m[2] for goal_m in self.goals_m} if not self.curve else set()
        if self.planning.flies and heights_m == {0}:
            raise SettingError("goals_m", "have no heights to fly at. Give x, y and z for each.")
        if not self.planning.flies and len(heights_m) > 1:
            raise SettingError(
                "goals_m", "differ in z. Give all the same, or set planning's flies."
            )
        if self.above_ground and not (self.waypoints_m or self.goals_m or self.curve):
            raise SettingError("above_ground", "needs waypoints. Add some, or turn it off.")
