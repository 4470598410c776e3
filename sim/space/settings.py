"""What the user says about an agent, its map and its way."""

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
    """An agent that drives or flies, and how its way is found."""

    flies: bool = setting("Flies", Flag(), "Whether it moves in three dimensions", False)
    radius_m: float = setting("Radius", RADIUS, "What it keeps clear around its middle", 0.3)
    height_m: float = setting(
        "Height", Number(0.01, 1e3, "m"), "A driving agent passes under what is higher", 1.0
    )
    step_m: float = setting("Step", Number(0.001, 1e3, "m"), "And over what is lower", 0.1)
    max_slope_deg: float = setting(
        "Max Slope", Number(0, 89, "°"), "Steeper ground is an obstacle to driving", 30.0
    )
    max_height_m: float | None = setting(
        "Max Height", Number(0.01, 1e4, "m"), "The highest that it flies above the ground", None
    )
    floor_m: float = setting(
        "Floor", POSITION.element, "The ground's height in a scene without a terrain or ground", 0.0
    )
    passable: str = setting(
        "Passable",
        Text(),
        "Objects or classes that are no obstacles, parted by commas, with * for any letters",
        "grass*",
    )
    cell_m: float | None = setting(
        "Cell Size", CELL, "Of the map. Without it, a sixth of the radius, or half in flight", None
    )
    bounds_m: tuple[float, float, float, float] | None = setting(
        "Bounds",
        Vector(POSITION.element, ("west", "south", "east", "north")),
        "Of the map. Without them, those of the ground, or else of the scene",
        None,
    )
    method: str = setting("Method", Choice(METHODS), "The planner. Flights take astar", "astar")
    sensing_m: float = setting("Sensing Range", Number(0, 1e5, "m"), "Of tangentbug", 5.0)
    smooth: bool = setting("Smooth", Flag(), "Pulls the way straight wherever there is room", True)
    survey: str = setting(
        "Survey", Choice(PATTERNS), "With a pattern, the goals are the corners of an area", "none"
    )
    spacing_m: float = setting(
        "Spacing", Number(0.01, 1e4, "m"), "The most between the lanes of a survey", 10.0
    )

    def check(self) -> None:
        if self.step_m >= self.height_m:
            raise SettingError("step_m", "is not below height_m. Lower it.")
        if self.flies and self.method != "astar":
            raise SettingError("method", f"{self.method} cannot fly. Choose astar.")
        if self.bounds_m:
            west, south, east, north = self.bounds_m
            if west >= east or south >= north:
                raise SettingError("bounds_m", "hold nothing. Give west, south, east and north.")
