"""The settings of a rig, which moves through the scene and carries sensors."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from ..sensors.registry import FIRST_RELEASE_KINDS, SENSOR_TYPES, sensor_type_of
from ..sensors.settings import SensorSettings
from ..settings import Choice, Flag, Name, Number, Section, Sections, Settings, Text, Vector
from ..settings.declaration import Declared, SettingError, checked, require_distinct, setting
from ..settings.kinds import POSITION, File, Places, Points
from ..space.settings import ACCELERATION, SPEED, TURN_RATE, PlanSettings
from .strips import StripSettings


@dataclass(frozen=True, kw_only=True)
class _RigFields(Settings):
    name: str = setting("Name", Name(), "The rig's name in the recording")
    object: str = setting(
        "Object", Text(), "An object of the scene that becomes the rig, with its animation", ""
    )
    waypoints_m: tuple[tuple[float, float, float], ...] = setting(
        "Waypoints", Points(most=100_000), "The points to pass through, or one to stand on", ()
    )
    above_ground: bool = setting(
        "Above Ground", Flag(), "Whether the path's z is a height above the ground", False
    )
    speed_m_s: float = setting(
        "Speed", SPEED, "The speed along the path, or the limit for a plan", 5.0
    )
    trajectory: tuple[str, ...] = setting(
        "Trajectory", File(), "A file of timed poses to follow: TUM, CSV or an AirSim recording", ()
    )
    trajectory_frame: str = setting(
        "Coordinates", Choice(("scene", "map")), "The frame of the trajectory's positions", "scene"
    )
    trajectory_offset_m: tuple[float, float, float] = setting(
        "Shift", POSITION, "The offset that is added to the trajectory's positions", (0.0, 0.0, 0.0)
    )
    follow_line: str = setting(
        "Follow Line", Text(), "A power line to fly along: its name, ref or id, or 'longest'", ""
    )
    line_offset_m: tuple[float, float] = setting(
        "Line Offset",
        Vector(Number(-1e4, 1e4, "m"), ("left", "up")),
        "The rig's offset from the tops of the power line's masts",
        (15.0, 5.0),
    )
    goals_m: tuple[tuple[float, float, float], ...] = setting(
        "Goals", Places(most=10_000), "The start, then the points to plan a path to, in order", ()
    )
    curve: str = setting(
        "Curve", Text(), "The name of a curve object to follow, instead of any goals", ""
    )
    acceleration_m_s2: float = setting(
        "Acceleration",
        ACCELERATION,
        "The limit of acceleration on a planned path or a curve, and for the IMU of a driven rig",
        1.0,
    )
    turn_deg_s: float = setting(
        "Turn Rate", TURN_RATE, "The fastest turn on a plan or a curve", 90.0
    )
    planning: PlanSettings = setting(
        "Planning", Section(PlanSettings), "How the path to the goals is planned", PlanSettings()
    )
    strips: StripSettings = setting(
        "Strips", Section(StripSettings), "A survey flight over an area", StripSettings()
    )
    sensors: tuple[SensorSettings, ...] = ()


class RigSettings(_RigFields):
    """A vehicle, drone or tripod that carries sensors.

    It follows waypoints, a planned path, a trajectory file, a power line, the strips of a survey or
    its animation.
    """

    def __init__(self, *, sensors: Iterable[SensorSettings] = (), **settings: Any) -> None:
        """Takes sensors in `sensors`, or by kind as in `lidar=[...]`, which takes precedence."""
        given, mounted = [(sensor_type_of(sensor).kind, sensor) for sensor in sensors], []
        for entry in self._registered_entries():
            of_kind = settings.pop(entry.key, [s for kind, s in given if kind == entry.key])
            mounted += checked(entry.key, entry.kind, of_kind)
        super().__init__(sensors=tuple(mounted), **settings)

    def __getattr__(self, kind: str) -> tuple[Any, ...]:
        if kind not in SENSOR_TYPES:
            raise AttributeError(f"A rig has no setting '{kind}'.")
        return tuple(sensor for sensor in self.sensors if sensor_type_of(sensor).kind == kind)

    @classmethod
    def _registered_entries(cls) -> Iterator[Declared]:
        for kind, sensor_type in SENSOR_TYPES.items():
            title, sections = sensor_type.title, Sections(sensor_type.settings_type)
            text = f"The rig's {title} sensors"
            yield Declared(kind, title, sections, text, (), kind not in FIRST_RELEASE_KINDS)

    @property
    def path_keys(self) -> list[str]:
        """The keys that are set and give the rig a path. Without any, the scene moves it."""
        keys = ("waypoints_m", "trajectory", "follow_line", "curve" if self.curve else "goals_m")
        return [key for key in (*keys, "strips") if getattr(self, key)]

    def check(self) -> None:
        require_distinct("name", (sensor.name for sensor in self.sensors))
        if len(paths := self.path_keys) > 1:
            raise SettingError(paths[1], f"and {paths[0]} are both given. Remove one.")
        heights_m = {goal_m[2] for goal_m in self.goals_m} if not self.curve else set()
        if self.planning.flies and heights_m == {0}:
            raise SettingError("goals_m", "have no heights to fly at. Give x, y and z for each.")
        if not self.planning.flies and len(heights_m) > 1:
            raise SettingError("goals_m", "differ in z. Give all the same, or set planning.flies.")
        if self.above_ground and not (self.waypoints_m or self.goals_m or self.curve):
            raise SettingError("above_ground", "needs waypoints. Add some, or turn it off.")
