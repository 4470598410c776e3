"""The server that the sidebar has started, which its operators and its panel share."""

from functools import lru_cache
from typing import Any

from ..viewport import overlays

running: list[Any] = []  # holds the server while it runs, and is otherwise empty
last_warning: list[str] = []  # that of the running server, if it has had one


@lru_cache(maxsize=1)
def redraw_if_changed(*_shown_values: object) -> None:
    """Redraws the 3D views, unless the values are the same as in the last call."""
    overlays.redraw()
