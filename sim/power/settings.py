"""What the user says about power lines."""

from dataclasses import dataclass

from ..settings import Choice, Files, Number, Settings, Text, setting

MAST_CLASS, WIRE_CLASS = "mast", "wire"


@dataclass(frozen=True, kw_only=True)
class PowerLineSettings(Settings):
    """Overhead lines and their masts, from GeoJSON."""

    map: tuple[str, ...] = setting(
        "Map", Files(), "Lines and points, tagged as in OpenStreetMap or plain", ()
    )
    crs: str = setting(
        "CRS", Text(), "Such as EPSG:25833. If empty, the file's, or else WGS 84", ""
    )
    mast: str = setting(
        "Mast", Choice(("tower", "pole")), "For features without a power tag", "tower"
    )
    tower_height_m: float = setting(
        "Towers", Number(1, 400, "m"), "The height of those without a tag for it", 34.0
    )
    pole_height_m: float = setting(
        "Poles", Number(1, 400, "m"), "The height of those without a tag for it", 11.0
    )
    max_span_m: float = setting(
        "Longest Span", Number(10, 1e5, "m"), "A plain line's longer legs get more masts", 400.0
    )
    catenary_m: float = setting(
        "Catenary",
        Number(20, 1e6, "m"),
        "A wire's level tension over its weight a metre. Less sags more",
        1400.0,
    )
    max_sag: float = setting(
        "Most Sag",
        Number(0.001, 10),
        "As a share of the masts' height. Longer spans are pulled tighter",
        0.4,
    )
    wire_diameter_m: float = setting("Wire", Number(0.001, 1, "m"), "Its diameter", 0.03)
    tower_corridor_m: float = setting(
        "Tower Corridor", Number(0, 1000, "m"), "The width that is cleared of plants", 50.0
    )
    pole_corridor_m: float = setting(
        "Pole Corridor", Number(0, 1000, "m"), "The width that is cleared of plants", 14.0
    )

    def __bool__(self) -> bool:
        return bool(self.map)
