"""Where the scene lies on the Earth."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from rasterio.crs import CRS

from .projection import WGS84, local_crs, reproject


@dataclass(frozen=True)
class Georeference:
    """Where the scene lies on the Earth: map position = scene position + `origin_m`.

    Attributes:
        crs: A coordinate reference system in metres that is true to scale at the scene, as an
            authority code such as "EPSG:32633" or as WKT. None means local metres.
        origin_m: The easting, northing and height of the scene's origin in that system.
    """

    crs: str | None = None
    origin_m: tuple[float, float, float] = (0.0, 0.0, 0.0)

    @classmethod
    def at(cls, longitude_deg: float, latitude_deg: float, height_m: float) -> "Georeference":
        """Returns a georeference whose origin is the given place, with x east and y north.

        Args:
            longitude_deg: The longitude of the scene's origin, in WGS 84.
            latitude_deg: The latitude of the scene's origin, in WGS 84.
            height_m: The height of the scene's origin.

        Returns:
            A georeference in a transverse Mercator projection that is centred on the place.
        """
        return cls(local_crs(longitude_deg, latitude_deg).to_wkt(), (0.0, 0.0, height_m))

    def lonlat_deg(self, places_m: np.ndarray) -> np.ndarray:
        """Converts places in the scene to longitude and latitude. This needs a `crs`.

        Args:
            places_m: (..., 2) or (..., 3) positions in the scene. Their z is ignored.

        Returns:
            The (..., 2) longitudes and latitudes in WGS 84. They are not finite if places lie
                outside the projection's domain.
        """
        return reproject(_parsed(self.crs), WGS84, places_m[..., :2] + self.origin_m[:2])

    def true_north(self) -> np.ndarray:
        """Returns the direction of true north at the origin. This needs a `crs`.

        Returns:
            A level (3,) unit vector in the scene. It differs from the y axis by the map's grid
                convergence.
        """
        along = self.lonlat_deg(np.zeros(3)) + np.array([[0, -1e-4], [0, 1e-4]])
        on_earth = np.clip(along, (-360, -90), (360, 90))
        south_m, north_m = reproject(WGS84, _parsed(self.crs), on_earth)
        step_m = north_m - south_m
        return np.append(step_m / np.linalg.norm(step_m), 0)

    def to_json(self) -> dict[str, Any]:
        """Returns the georeference in the form in which recordings store it.

        Returns:
            A dictionary with the keys "crs" and "origin".
        """
        return {"crs": self.crs, "origin": list(self.origin_m)}

    @classmethod
    def from_json(cls, table: dict[str, Any]) -> "Georeference":
        """Reads a georeference that `to_json` wrote.

        Args:
            table: A dictionary with the keys "crs" and "origin".

        Returns:
            The georeference.
        """
        x, y, z = map(float, table["origin"])
        return cls(table["crs"], (x, y, z))


@lru_cache(maxsize=8)
def _parsed(crs: str) -> CRS:
    return CRS.from_user_input(crs)
