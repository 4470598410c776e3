"""Names for new rigs, sensors and layers, and for copies of them."""

import itertools
import re
from collections.abc import Iterable

_NUMBERED_BY_BLENDER = re.compile(r"\.\d{3,}$")


def unused_name(stem: str, taken: Iterable[str]) -> str:
    used = {name.casefold() for name in taken}
    candidates = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
    return next(name for name in candidates if name.casefold() not in used)


def may_be_copy(object_name: str) -> bool:
    """Tells whether Blender has numbered a name, as it does for a duplicate."""
    return bool(_NUMBERED_BY_BLENDER.search(object_name))
