"""The settings of a model that is loaded from a file."""

from dataclasses import dataclass

from ..settings import SettingError, Settings, Text, setting
from ..settings.kinds import POSITION, ROTATION, Choice, File, Flag, Integer, Name, Number, Points

UP_AXES = ("auto", "x", "y", "z")


@dataclass(frozen=True, kw_only=True)
class ModelSource(Settings):
    """The up axis and unit of a mesh file, where they differ from what the file declares."""

    up_axis: str = setting(
        "Up Axis", Choice(UP_AXES), "The up axis, overriding the mesh files", "auto"
    )
    unit_m: float | None = setting(
        "Unit", Number(1e-9, 1e6, "m"), "The unit's length, overriding the mesh files", None
    )


@dataclass(frozen=True, kw_only=True)
class ModelSettings(ModelSource):
    """A model from a file, which stands at a position or follows waypoints."""

    file: tuple[str, ...] = setting(
        "File", File(), "A Gazebo model's folder or SDF file, or a .dae, glTF, OBJ or STL file"
    )
    name: str | None = setting(
        "Name", Name(), "The name of the model's top object; by default the file's name", None
    )
    position_m: tuple[float, float, float] = setting(
        "Position", POSITION, "The position of the model's origin", (0.0, 0.0, 0.0)
    )
    rotation_deg: tuple[float, float, float] = setting(
        "Rotation", ROTATION, "The model's rotation; on a path, +x points ahead", (0.0, 0.0, 0.0)
    )
    scale: float = setting("Scale", Number(1e-6, 1e6), "Multiplies the model's size", 1.0)
    waypoints_m: tuple[tuple[float, float, float], ...] = setting(
        "Waypoints", Points(most=100_000), "The model's path, instead of a position", ()
    )
    above_ground: bool = setting(
        "Above Ground", Flag(), "Whether the model's z is a height above the ground", False
    )
    speed_m_s: float = setting(
        "Speed", Number(0.001, 1000, "m/s"), "The model's speed along its waypoints", 1.0
    )
    class_name: str = setting("Class", Text(), "The semantic class of the whole model", "")
    id: int | None = setting(
        "Id", Integer(1, 2**32 - 1), "The model's instance id; by default from its name", None
    )
    one_id: bool = setting("One Id", Flag(), "Whether all parts share one instance id", True)

    def check(self) -> None:
        if not self.file:
            raise SettingError("file", "is missing. Choose the model's file.")
        if self.waypoints_m and any(self.position_m):
            raise SettingError("position_m", "and waypoints_m are both given. Remove one.")
