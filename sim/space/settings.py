"""The settings of an agent, its map and its planner."""

from dataclasses import dataclass

from ..settings import Choice, Flag, Number, SettingError, Settings, Text, Vector, setting
from ..settings.kinds import POSITION

METHODS = ("astar", "hpa", "tangentbug")
PATTERNS = ("none", "lanes", "crosshatch")
RADIUS = Number(0, 1e3, "m")
CELL = Number(1e-3, 1e3, "m")
SPEED = Number(0.001, 1000, "m/s")
ACCELERATION = Number(0.001, 1000, "m/s²")
TURN_RATE = Number(0.1, 1e4, "°/s")


@dataclass(frozen=True, kw_only=True)
class PlanSettings(Settings):
    """An agent that drives or flies, and how its path is planned."""

    flies: bool = setting("Flies", Flag(), "Whether the agent flies rather than drives", False)
    radius_m: float = setting("Radius", RADIUS, "The clearance around the agent's centre", 0.3)
    height_m: float = setting(
        "Height",
        Number(0.01, 1e3, "m"),
        "A driving agent passes under anything higher than this",
        1.0,
    )
    step_m: float = setting(
        "Step", Number(0.001, 1e3, "m"), "A driving agent passes over anything lower than this", 0.1
    )
    max_slope_deg: float = setting(
        "Max Slope", Number(0, 89, "°"), "Ground steeper than this is an obstacle to driving", 30.0
    )
    max_height_m: float | None = setting(
        "Max Height", Number(0.01, 1e4, "m"), "The highest that the agent flies above ground", None
    )
    floor_m: float = setting(
        "Floor", POSITION.element, "The ground's height in a scene without a terrain or ground", 0.0
    )
    passable: str = setting(
        "Passable",
        Text(),
        "Objects or classes that are not obstacles, separated by commas, with * as a wildcard",
        "grass*",
    )
    cell_m: float | None = setting(
        "Cell Size",
        CELL,
        "The map's cell size. By default 1/6 of the radius, or 1/2 in flight",
        None,
    )
    bounds_m: tuple[float, float, float, float] | None = setting(
        "Bounds",
        Vector(POSITION.element, ("west", "south", "east", "north")),
        "The edges of the map. By default those of the ground, or else of the scene",
        None,
    )
    method: str = setting("Method", Choice(METHODS), "The planner. Flights need astar", "astar")
    sensing_m: float = setting(
        "Sensing Range", Number(0, 1e5, "m"), "How far the tangentbug planner can see", 5.0
    )
    smooth: bool = setting("Smooth", Flag(), "Straightens the path wherever there is room", True)
    survey: str = setting(
        "Survey", Choice(PATTERNS), "A pattern to cover the area that the goals outline", "none"
    )
    spacing_m: float = setting(
        "Spacing",
        Number(0.01, 1e4, "m"),
        "The greatest distance between the lanes of a survey",
        10.0,
    )

    def check(self) -> None:
        """Checks that the settings fit together.

        Raises:
            InputError: The step is not below the height, a flight does not use A*, or the bounds
                are empty.
        """
        if self.step_m >= self.height_m:
            raise SettingError("step_m", "is not below height_m. Lower it.")
        if self.flies and self.method != "astar":
            raise SettingError("method", f"{self.method} cannot fly. Choose astar.")
        if self.bounds_m:
            west, south, east, north = self.bounds_m
            if west >= east or south >= north:
                raise SettingError("bounds_m", "are empty. Give west, south, east and north.")
