"""The server that the sidebar has started, as its operators and its panel share it."""

from typing import Any

from ..viewport import overlays

running: list[Any] = []  # none, or one
_shown: list[object] = []


def redraw_if_changed(*facts: object) -> None:
    if _shown != list(facts):
        _shown[:] = facts
        overlays.redraw()
