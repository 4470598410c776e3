"""What the user says about a model."""

from dataclasses import dataclass

from ..settings import (
    Choice,
    File,
    Flag,
    Integer,
    Name,
    Number,
    Points,
    SettingError,
    Settings,
    Text,
    Vector,
    setting,
)
from ..settings.kinds import POSITION

UP_AXES = ("auto", "x", "y", "z")


@dataclass(frozen=True, kw_only=True)
class ModelSource(Settings):
    """Overrides what a mesh file declares."""

    up_axis: str = setting(
        "Up Axis",
        Choice(UP_AXES),
        "The axis that points up in its meshes, whatever they say",
        "auto",
    )
    unit_m: float | None = setting(
        "Unit", Number(1e-9, 1e6, "m"), "The length of their unit, whatever they say", None
    )


@dataclass(frozen=True, kw_only=True)
class ModelSettings(ModelSource):
    """A model from a file, which stands or follows waypoints."""

    file: tuple[str, ...] = setting(
        "File", File(), "A Gazebo model's folder or SDF file, or a .dae, glTF, OBJ or STL file"
    )
    name: str | None = setting(
        "Name", Name(), "Its top object's name. Without it, the file's", None
    )
    position_m: tuple[float, float, float] = setting(
        "Position", POSITION, "Where its origin stands", (0.0, 0.0, 0.0)
    )
    rotation_deg: tuple[float, float, float] = setting(
        "Rotation",
        Vector(Number(-360, 360, "°"), ("roll", "pitch", "yaw")),
        "How it is turned. On a path, +x is ahead after this turn",
        (0.0, 0.0, 0.0),
    )
    scale: float = setting("Scale", Number(1e-6, 1e6), "Multiplies its size", 1.0)
    waypoints_m: tuple[tuple[float, float, float], ...] = setting(
        "Waypoints", Points(most=100_000), "The places to pass through, in place of a position", ()
    )
    above_ground: bool = setting(
        "Above Ground", Flag(), "Whether z is a height above the ground", False
    )
    speed_m_s: float = setting("Speed", Number(0.001, 1000, "m/s"), "The speed on the path", 1.0)
    class_name: str = setting("Class", Text(), "The class of all its parts", "")
    id: int | None = setting(
        "Id",
        Integer(1, 2**32 - 1),
        "Its instance id. Without one, that follows from its name",
        None,
    )
    one_id: bool = setting("One Id", Flag(), "Whether all its parts share an instance id", True)

    def check(self) -> None:
        if not self.file:
            raise SettingError("file", "is missing. Choose the model's file.")
        if self.waypoints_m and any(self.position_m):
            raise SettingError("position_m", "and waypoints_m are both given. Remove one.")
