"""Turns a WMS GetMap URL into the XML description that GDAL's WMS driver reads."""

import math
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from lxml import etree
from rasterio.crs import CRS, epsg_treats_as_latlong, epsg_treats_as_northingeasting

from ..base.errors import InputError
from ..formats.xml_files import Element
from .projection import GDAL_ERRORS

BLOCK_PX = 512
_MAX_PIXELS = 2**31 - 1
_GETMAP_KEYS = (
    "service", "request", "version", "layers", "styles", "crs", "srs", "bbox", "width", "height",
    "format", "transparent",
)  # fmt: skip


def query_of(url: str) -> dict[str, str]:
    """Returns the parameters of a URL, with keys in lower case."""
    return {key.lower(): value for key, value in parse_qsl(urlsplit(url).query)}


def is_wms(url: str) -> bool:
    query = query_of(url)
    return query.get("service", "").lower() == "wms" or "layers" in query or "bbox" in query


def description(url: str, name: str, has_colors: bool, timeout_s: int) -> str:
    """Returns the XML for a layer of RGBA colours, or else of one band of floats."""
    query = query_of(url)
    query["crs"] = query.get("crs") or query.get("srs", "")
    required = "layers", "crs", "bbox", "width", "height"
    if missing := [key for key in required if not query.get(key)]:
        raise InputError(
            f"{name}: lacks {', '.join(missing).upper()}. Give a whole GetMap URL, whose BBOX, "
            "WIDTH and HEIGHT say which area you want, and how finely."
        )
    version = query.get("version") or ("1.1.1" if "srs" in query else "1.3.0")
    try:
        crs = CRS.from_user_input(_authority_code(query["crs"]))
        x0, y0, x1, y1 = map(float, query["bbox"].split(","))
        width, height = int(query["width"]), int(query["height"])
        if not (-math.inf < x0 < x1 < math.inf and -math.inf < y0 < y1 < math.inf):
            raise ValueError("BBOX must give the lower corner first")
        if not (0 < width <= _MAX_PIXELS and 0 < height <= _MAX_PIXELS):
            raise ValueError(f"WIDTH and HEIGHT must be from 1 to {_MAX_PIXELS:,}")
    except (ValueError, *GDAL_ERRORS) as error:
        raise InputError(
            f"{name}: has a wrong CRS, BBOX, WIDTH or HEIGHT ({error}). Write them as in "
            "CRS=EPSG:25832&BBOX=680000,5640000,684000,5644000&WIDTH=8000&HEIGHT=8000."
        ) from None
    # From version 1.3 on, a box follows the order of its CRS's axes.
    is_1_3 = version >= "1.3"
    has_north_first = epsg_treats_as_latlong(crs) or epsg_treats_as_northingeasting(crs)
    is_swapped = is_1_3 and query["crs"].upper().startswith("EPSG:") and has_north_first
    west, south, east, north = (y0, x0, y1, x1) if is_swapped else (x0, y0, x1, y1)
    if not (parts := urlsplit(url)).geturl().isprintable():  # XML could not hold it
        raise InputError(f"{name}: has an invisible character in its URL. Remove it.")
    others = [pair for pair in parse_qsl(parts.query, True) if pair[0].lower() not in _GETMAP_KEYS]
    root = _element(
        "GDAL_WMS",
        Projection=crs.to_wkt(),
        BandsCount=4 if has_colors else 1,
        DataType="Byte" if has_colors else "Float32",
        BlockSizeX=BLOCK_PX,
        BlockSizeY=BLOCK_PX,
        OverviewCount=max(math.ceil(math.log2(max(width, height) / BLOCK_PX)), 0),
        Timeout=timeout_s,
        ZeroBlockHttpCodes=299,  # by default, an empty answer would pass for a map of zeros
    )
    service = _element(
        "Service",
        Version=quote(version),
        ServerUrl=parts._replace(query="", fragment="").geturl() + f"?{urlencode(others)}",
        Layers=quote(query["layers"], ",:"),
        Styles=quote(query.get("styles", ""), ",:"),
        ImageFormat=quote(query.get("format", "image/png" if has_colors else "image/tiff")),
        Transparent=quote(query.get("transparent", "FALSE").upper()),
        BBoxOrder="yxYX" if is_swapped else "xyXY",
        **{"CRS" if is_1_3 else "SRS": query["crs"]},
    )
    service.set("name", "WMS")
    corners = {"UpperLeftX": west, "UpperLeftY": north, "LowerRightX": east, "LowerRightY": south}
    root.extend([service, _element("DataWindow", SizeX=width, SizeY=height, **corners)])
    return str(etree.tostring(root, encoding="unicode"))


def _authority_code(text: str) -> str:
    """Returns a code such as EPSG:4326, and refuses paths and URLs, which GDAL would open."""
    authority, _, code = text.upper().partition(":")
    if not (authority.isalpha() and code.isalnum()):
        raise ValueError(f"'{text}' is not the code of a CRS")
    return "OGC:CRS84" if (authority, code) == ("CRS", "84") else f"{authority}:{code}"


def _element(tag: str, **children: object) -> Element:
    element = etree.Element(tag)
    for name, value in children.items():
        etree.SubElement(element, name).text = str(value)
    return element
