"""Where the scene lies on the Earth."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Georeference:
    """Map position = scene position + `origin_m`, in a metric CRS that is true to scale there."""

    crs: str | None = None  # an authority code or WKT; None for local metres
    origin_m: tuple[float, float, float] = (0.0, 0.0, 0.0)

    def to_json(self) -> dict[str, Any]:
        return {"crs": self.crs, "origin": list(self.origin_m)}

    @classmethod
    def from_json(cls, table: dict[str, Any]) -> "Georeference":
        x, y, z = map(float, table["origin"])
        return cls(table["crs"], (x, y, z))
