"""What walls and roofs are made of, from tags or else drawn by the building's id."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from ..reading.tags import Srgb, TagReader, color

Option = TypeVar("Option")

# The colours that each kind of surface takes where no tag gives one.
_WALLS = {
    "plaster": ("e0dacb", "d9c9a3", "d6b97f", "c9c4b8", "cfa88c", "b9bfb0", "e6e2d8", "c4ae8e"),
    "brick": ("94553f", "7c4636", "a8704f", "b99c70"),
    "stone": ("aaa394", "8f8b84", "b9a889"),
    "concrete": ("a9a8a2", "8f908d"),
    "wood": ("7a5a3c", "874032", "5c4a3a", "c9bd9c"),
    "metal": ("9ea3a6", "6f7a82"),
    "glass": ("5a6870",),
}
_ROOFS = {
    "tiles": ("9a5238", "7f4532", "a9633f", "57504c"),
    "sheet": ("4a4d50", "6b7073", "74423a", "3b3d40"),
    "copper": ("69947f",),
    "felt": ("57575a", "6e6d6a", "85827b", "47484a"),
    "glazing": ("6a7c86",),
    "turf": ("5d7040",),
    "slate": ("484c54",),
    "thatch": ("8f7c55",),
}
_WALL_OF_TAG = {kind: kind for kind in _WALLS} | {
    "bricks": "brick", "sandstone": "stone", "limestone": "stone", "granite": "stone",
    "marble": "stone", "masonry": "stone", "cement_block": "concrete", "timber_framing": "wood",
    "reinforced_concrete": "concrete", "steel": "metal", "metal_plates": "metal", "mirror": "glass",
}  # fmt: skip
_ROOF_OF_TAG = {kind: kind for kind in _ROOFS} | {
    "roof_tiles": "tiles", "tile": "tiles", "metal": "sheet", "metal_sheet": "sheet",
    "tin": "sheet", "zinc": "sheet", "eternit": "slate", "stone": "slate", "tar_paper": "felt",
    "asphalt": "felt", "concrete": "felt", "gravel": "felt", "glass": "glazing", "grass": "turf",
    "plants": "turf", "wood": "thatch",
}  # fmt: skip
_USUAL_WALLS = {
    **dict.fromkeys(("barn", "shed", "cabin", "stable", "farm_auxiliary", "hut"), ("wood",)),
    **dict.fromkeys(("industrial", "warehouse", "hangar", "roof", "carport"), ("metal",)),
    **dict.fromkeys(("greenhouse", "glasshouse", "conservatory"), ("glass",)),
    **dict.fromkeys(("office", "commercial", "retail"), ("concrete", "stone", "brick", "glass")),
}
_ANY_WALL = ("plaster", "plaster", "plaster", "brick")


class Finish(NamedTuple):
    kind: str  # of wall or of roof, such as "brick" or "tiles"
    srgb: Srgb

    @property
    def is_wall(self) -> bool:
        return self.kind in _WALLS


def draw(osm_id: str, purpose: str) -> float:
    """Returns a number in [0, 1) that a building keeps in every extract and on every machine."""
    # A checksum alone is linear, which would tie the draws for different purposes together.
    number = zlib.crc32(f"{purpose} {osm_id}".encode(errors="replace"))
    return (number * 0x9E3779B97F4A7C15 % 2**64 >> 32) / 2**32


def wall_finish(tags: TagReader, osm_id: str) -> Finish:
    tagged = _WALL_OF_TAG.get(tags.word("building:material", "building:facade:material"))
    srgb = tags.value(
        color, "building:colour", "building:color", "building:facade:colour", "colour"
    )
    usual = _USUAL_WALLS.get(tags.word("building"), ("plaster",) if srgb else _ANY_WALL)
    kind = tagged or _pick(usual, osm_id, "wall")
    return Finish(kind, srgb or tuple(bytes.fromhex(_pick(_WALLS[kind], osm_id, "paint"))))


def roof_finish(tags: TagReader, osm_id: str, shape: str, is_low: bool) -> Finish:
    usual = "felt" if shape == "flat" else "tiles" if is_low and shape != "dome" else "sheet"
    if _USUAL_WALLS.get(tags.word("building")) == ("glass",):
        usual = "glazing"
    kind = _ROOF_OF_TAG.get(tags.word("roof:material"), usual)
    srgb = tags.value(color, "roof:colour", "roof:color")
    return Finish(kind, srgb or tuple(bytes.fromhex(_pick(_ROOFS[kind], osm_id, "roofing"))))


def _pick(options: Sequence[Option], osm_id: str, purpose: str) -> Option:
    return options[int(draw(osm_id, purpose) * len(options))]
