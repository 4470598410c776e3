"""Names for new rigs, sensors and layers."""

import itertools
from collections.abc import Iterable


def unused_name(stem: str, taken: Iterable[str]) -> str:
    used = {name.casefold() for name in taken}
    candidates = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
    return next(name for name in candidates if name.casefold() not in used)
