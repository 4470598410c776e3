"""What the user says about preparing a scene for CFD."""

from dataclasses import dataclass

from ..settings import Choice, Flag, Integer, Number, SettingError, Settings, Text, Vector, setting
from ..settings.kinds import POSITION

DOMAINS = ("solids", "indoors", "outdoors")
FOLIAGE = ("omit", "porous", "solid")
THINNEST = 1.75  # cells; a thinner sheet would break up where it runs aslant
KEYS_OF_DOMAIN = {
    "solids": (),
    "indoors": ("seed_m", "floor_and_ceiling", "inlet_m_s"),
    "outdoors": ("seed_m", "margin_m", "headroom_m", "wind_m_s"),
}
_LENGTH = Number(0, 1e5, "m")
_NAMES = "Objects, materials or files, parted by commas, with * for any letters"


@dataclass(frozen=True, kw_only=True)
class CfdSettings(Settings):
    """How a scene becomes a closed surface, and a case for wind."""

    cell_m: float = setting(
        "Cell Size", Number(1e-6, 1e4, "m"), "The finest detail that is kept", 0.1
    )
    domain: str = setting(
        "Domain",
        Choice(DOMAINS),
        "What the surface encloses: the solids, the air of a room, or that in a box outdoors",
        "solids",
    )
    seed_m: tuple[float, float, float] | None = setting(
        "Seed", POSITION, "A place in the air. Outdoors, one under the box's top will do", None
    )
    floor_and_ceiling: bool = setting(
        "Floor and Ceiling", Flag(), "Adds them to a room, at its lowest and highest point", False
    )
    margin_m: float = setting(
        "Margin", Number(-1e5, 1e5, "m"), "How far the box reaches beyond the models' sides", 0.0
    )
    headroom_m: float | None = setting(
        "Headroom",
        _LENGTH,
        "Of the box above the models. Without it, twice their height or ten cells",
        None,
    )
    gap_m: float | None = setting(
        "Gap",
        _LENGTH,
        "Openings this wide are closed. Without it, two cells, and any hole in a solid",
        None,
    )
    thickness_m: float = setting("Thickness", _LENGTH, "Of sheets; at least 1.75 cells", 0.0)
    speck_m: float | None = setting(
        "Speck", _LENGTH, "Loose parts smaller than this go. Without it, three cells", None
    )
    tolerance_m: float | None = setting(
        "Tolerance", _LENGTH, "How far simplifying may move it. Without it, a quarter cell", None
    )
    foliage: str = setting(
        "Foliage", Choice(FOLIAGE), "What becomes of plants and cut-out materials", "omit"
    )
    drag_per_m: float = setting(
        "Drag",
        Number(0, 1e3, "1/m"),
        "Porous foliage's leaf area density times drag coefficient",
        0.2,
    )
    inlets: str = setting("Inlets", Text(), _NAMES, "inlet*")
    outlets: str = setting("Outlets", Text(), _NAMES, "outlet*")
    walls: str = setting("Walls", Text(), "Such names for walls that get patches of their own", "")
    inlet_m_s: float = setting("Inlet Speed", Number(0.001, 200, "m/s"), "Across each inlet", 1.0)
    wind_m_s: tuple[float, float] = setting(
        "Wind",
        Vector(Number(-200, 200, "m/s"), ("x", "y")),
        "That enters the box outdoors",
        (3.0, 0.0),
    )
    mesh_cell_m: float | None = setting(
        "Mesh Cell",
        Number(1e-6, 1e4, "m"),
        "OpenFOAM's cells, which are halved at surfaces. Without it, two of ours",
        None,
    )
    iterations: int = setting(
        "Iterations", Integer(1, 10**6), "The most that the solver takes", 1000
    )

    @property
    def thinnest_m(self) -> float:
        return max(self.thickness_m, THINNEST * self.cell_m)

    def check(self) -> None:
        if self.domain == "indoors" and self.seed_m is None:
            raise SettingError("seed_m", "is missing. Give a place in the room's air.")
        if self.domain == "outdoors" and not any(self.wind_m_s):
            raise SettingError("wind_m_s", "is zero. Give the wind that enters the box.")
