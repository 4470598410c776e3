"""Where the scene lies on the Earth."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from rasterio.crs import CRS

from .projection import WGS84, carry, local_crs


@dataclass(frozen=True)
class Georeference:
    """Map position = scene position + `origin_m`, in a metric CRS that is true to scale there."""

    crs: str | None = None  # an authority code or WKT; None for local metres
    origin_m: tuple[float, float, float] = (0.0, 0.0, 0.0)

    @classmethod
    def at(cls, longitude_deg: float, latitude_deg: float, height_m: float) -> "Georeference":
        return cls(local_crs(longitude_deg, latitude_deg).to_wkt(), (0.0, 0.0, height_m))

    def lonlat_deg(self, places_m: np.ndarray) -> np.ndarray:
        """The (..., 2) longitudes and latitudes in WGS 84 of places in the scene."""
        return carry(_parsed(self.crs), WGS84, places_m[..., :2] + self.origin_m[:2])

    def true_north(self) -> np.ndarray:
        """A unit vector in the scene. A map's grid turns away from it."""
        along = self.lonlat_deg(np.zeros(3)) + np.array([[0, -1e-4], [0, 1e-4]])
        (step_m,) = np.diff(
            carry(WGS84, _parsed(self.crs), np.clip(along, (-360, -90), (360, 90))), axis=0
        )
        return np.append(step_m / np.linalg.norm(step_m), 0)

    def to_json(self) -> dict[str, Any]:
        return {"crs": self.crs, "origin": list(self.origin_m)}

    @classmethod
    def from_json(cls, table: dict[str, Any]) -> "Georeference":
        x, y, z = map(float, table["origin"])
        return cls(table["crs"], (x, y, z))


@lru_cache(maxsize=8)
def _parsed(crs: str) -> CRS:
    return CRS.from_user_input(crs)
