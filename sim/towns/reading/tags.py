"""The numbers, lengths, directions and colours in tags, as people write them."""

import re
from collections import Counter
from collections.abc import Callable
from typing import TypeVar

from .features import Tags

Value = TypeVar("Value")
Srgb = tuple[int, ...]  # red, green and blue, from 0 to 255

MAX_LENGTH_M = 1000.0  # no building is taller
MAX_LEVELS = 200
_NUMBER = r"(\d{1,6}(?:[.,]\d*)?|[.,]\d+)"
_LENGTH = re.compile(
    rf"~?\s*{_NUMBER}\s*(?:m\.?|met(?:er|re)s?|(ft|feet|['\u2019\u2032])"
    rf"\s*(?:{_NUMBER}\s*(?:\"|''|in|\u2033)?)?)?"
)
_COMPASS = (
    "n", "nne", "ne", "ene", "e", "ese", "se", "sse",
    "s", "ssw", "sw", "wsw", "w", "wnw", "nw", "nnw",
)  # fmt: skip
# Paint and masonry of these names, which are duller than a screen's pure colours.
_COLORS = {
    "white": "e8e6e0", "black": "28282a", "grey": "8c8c8a", "silver": "b8babc", "red": "9c4434",
    "maroon": "6c2c28", "brown": "74523c", "orange": "cc8444", "yellow": "dcc070",
    "gold": "c4a044", "green": "54785c", "olive": "747444", "lime": "8cb060", "teal": "44807c",
    "blue": "547098", "navy": "303c60", "aqua": "84bcc0", "cyan": "84bcc0", "purple": "70507c",
    "pink": "dcaca8", "salmon": "d8907c", "beige": "d8ccb0", "tan": "c4a884", "cream": "e8dcc0",
    "ivory": "ece8d8", "wheat": "dcc8a0", "khaki": "c4b884", "sienna": "94583c",
    "terracotta": "b06444", "ochre": "c09444", "sand": "d0bc94", "slategrey": "6c7884",
}  # fmt: skip


def length_m(text: str) -> float | None:
    """Reads a length such as `12`, `12 m`, `12,5`, `40'` or `7'4"`."""
    if not (match := _LENGTH.fullmatch(text)):
        return None
    length = _float(match[1])
    if match[2]:
        length = 0.3048 * (length + _float(match[3] or "0") / 12)
    return length if length <= MAX_LENGTH_M else None


def levels(text: str) -> float | None:
    is_number = re.fullmatch(_NUMBER, text)
    return _float(text) if is_number and _float(text) <= MAX_LEVELS else None


def angle_deg(text: str) -> float | None:
    """Reads degrees, or a point of the compass as degrees clockwise from north."""
    letters = re.sub(r"orth|outh|ast|est|[ _-]", "", text)
    if letters in _COMPASS:
        return 22.5 * _COMPASS.index(letters)
    match = re.fullmatch(rf"(-?){_NUMBER}\s*°?", text)
    return _float(match[1] + match[2]) % 360 if match else None


def color(text: str) -> Srgb | None:
    """Reads `#rgb`, `#rrggbb`, or a common name, which may begin with `light` or `dark`."""
    if match := re.fullmatch(r"#?([\da-f]{6})|#([\da-f]{3})", text):
        return tuple(bytes.fromhex(match[1] or "".join(2 * digit for digit in match[2])))
    name = re.sub(r"[ _-]", "", text).replace("gray", "grey")
    if not (digits := _COLORS.get(name.removeprefix("light").removeprefix("dark"))):
        return None
    srgb = bytes.fromhex(digits)
    if name.startswith("light"):
        return tuple((value + 240) // 2 for value in srgb)
    return tuple(value * 3 // 5 for value in srgb) if name.startswith("dark") else tuple(srgb)


class TagReader:
    """Reads one feature's tags, and counts in `faults` those that make no sense."""

    def __init__(self, tags: Tags, faults: Counter[str]) -> None:
        self.tags, self._faults = tags, faults

    def word(self, *keys: str) -> str:
        """Returns the first value of the first of the keys that is there, or ""."""
        text = next(filter(None, map(self.tags.get, keys)), "")
        return text.partition(";")[0].strip().lower()

    def value(self, parse: Callable[[str], Value | None], *keys: str) -> Value | None:
        if not (text := self.word(*keys)):
            return None
        if (value := parse(text)) is None:
            self._faults[f"values of {keys[0]} cannot be read and are guessed"] += 1
        return value


def _float(text: str) -> float:
    return float(text.replace(",", "."))
