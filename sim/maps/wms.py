"""The area that a WMS GetMap URL names, and the URLs of its parts."""

import math
from dataclasses import dataclass, replace
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from affine import Affine
from rasterio.crs import CRS, epsg_treats_as_latlong, epsg_treats_as_northingeasting
from rasterio.windows import Window

from ..base.errors import InputError
from .projection import GDAL_ERRORS, turn_of

_MAX_PIXELS = 2**31 - 1


def query_of(url: str) -> dict[str, str]:
    """Returns the parameters of a URL, with keys in lower case."""
    return {key.lower(): value for key, value in parse_qsl(urlsplit(url).query)}


def is_wms(url: str) -> bool:
    query = query_of(url)
    return query.get("service", "").lower() == "wms" or "layers" in query or "bbox" in query


@dataclass(frozen=True)
class WmsLayer:
    """A layer's area as a grid of pixels."""

    url: str
    parameters: dict[str, str]  # those that all requests share
    crs: CRS
    box: tuple[float, float, float, float]  # west, south, east and north
    width: int
    height: int
    is_north_first: bool

    @classmethod
    def of(cls, url: str, name: str, default_format: str) -> "WmsLayer":
        query = query_of(url)
        query["crs"] = query.get("crs") or query.get("srs", "")
        required = "layers", "crs", "bbox", "width", "height"
        if missing := [key for key in required if not query.get(key)]:
            raise InputError(
                f"{name}: lacks {', '.join(missing).upper()}. Give a whole GetMap URL, whose BBOX, "
                "WIDTH and HEIGHT say which area you want, and how finely."
            )
        version = query.get("version") or ("1.1.1" if "srs" in query else "1.3.0")
        is_1_3 = version >= "1.3"
        try:
            crs = CRS.from_user_input(_authority_code(query["crs"]))
            # From version 1.3 on, a box follows the order of its CRS's axes.
            is_north_first = is_1_3 and query["crs"].upper().startswith("EPSG:")
            is_north_first &= epsg_treats_as_latlong(crs) or epsg_treats_as_northingeasting(crs)
            box = _box(query["bbox"], crs, is_north_first)
            width, height = int(query["width"]), int(query["height"])
            if not (0 < width <= _MAX_PIXELS and 0 < height <= _MAX_PIXELS):
                raise ValueError(f"WIDTH and HEIGHT must be from 1 to {_MAX_PIXELS:,}")
        except (ValueError, *GDAL_ERRORS) as error:
            raise InputError(
                f"{name}: has a wrong CRS, BBOX, WIDTH or HEIGHT ({error}). Write them as in "
                "CRS=EPSG:25832&BBOX=680000,5640000,684000,5644000&WIDTH=8000&HEIGHT=8000."
            ) from None
        if not urlsplit(url).geturl().isprintable():
            raise InputError(f"{name}: has an invisible character in its URL. Remove it.")
        parameters = {
            "SERVICE": "WMS",
            "REQUEST": "GetMap",
            "VERSION": version,
            "LAYERS": query["layers"],
            "STYLES": query.get("styles", ""),
            "CRS" if is_1_3 else "SRS": query["crs"],
            "FORMAT": query.get("format", default_format),
            "TRANSPARENT": query.get("transparent", "FALSE").upper(),
        }
        return cls(url, parameters, crs, box, width, height, is_north_first)

    @property
    def transform(self) -> Affine:
        west, south, east, north = self.box
        return Affine((east - west) / self.width, 0, west, 0, (south - north) / self.height, north)

    def sides(self) -> list["WmsLayer"]:
        """Returns the area, in two parts if it runs from a western edge across the date line."""
        west, south, east, north = self.box
        if west < east or not (turn := turn_of(self.crs)):
            return [self]
        edge = turn.middle + turn.width / 2
        pixels_per_unit = self.width / (east + turn.width - west)
        return [
            replace(self, box=(low, south, high, north), width=max(round(pixels), 1))
            for low, high in ((west, edge), (edge - turn.width, east))
            if (pixels := (high - low) * pixels_per_unit) > 0
        ]

    def request(self, window: Window, shape: tuple[int, int]) -> str:
        """Returns the URL of a window's picture, with `shape` rows and columns."""
        to_map = self.transform
        x = [to_map.c + to_map.a * (window.col_off + end) for end in (0, window.width)]
        y = [to_map.f + to_map.e * (window.row_off + end) for end in (window.height, 0)]
        corners = zip(*((y, x) if self.is_north_first else (x, y)), strict=True)
        box = ",".join(f"{number:.15g}" for corner in corners for number in corner)
        ours = self.parameters | {"BBOX": box, "WIDTH": str(shape[1]), "HEIGHT": str(shape[0])}
        parts, replaced = urlsplit(self.url), {*ours, "CRS", "SRS"}
        others = [pair for pair in parse_qsl(parts.query, True) if pair[0].upper() not in replaced]
        query = urlencode([*others, *ours.items()], safe=",:/", quote_via=quote)
        return parts._replace(query=query, fragment="").geturl()


def _box(text: str, crs: CRS, is_north_first: bool) -> tuple[float, float, float, float]:
    x0, y0, x1, y1 = map(float, text.split(","))
    west, south, east, north = (y0, x0, y1, x1) if is_north_first else (x0, y0, x1, y1)
    turn = turn_of(crs)
    crosses_date_line = turn and turn.width / 2 < west - east < turn.width
    is_finite = all(abs(number) < math.inf for number in (x0, y0, x1, y1))
    if not (is_finite and south < north and (west < east or crosses_date_line)):
        raise ValueError("BBOX must give the lower corner first")
    return west, south, east, north


def _authority_code(text: str) -> str:
    """Returns a code such as EPSG:4326, and refuses paths and URLs, which GDAL would open."""
    authority, _, code = text.upper().partition(":")
    if not (authority.isalpha() and code.isalnum()):
        raise ValueError(f"'{text}' is not the code of a CRS")
    return "OGC:CRS84" if (authority, code) == ("CRS", "84") else f"{authority}:{code}"
