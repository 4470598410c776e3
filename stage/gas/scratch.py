"""Names for the temporary files that hold the current log of each gas volume.

Blender caches a volume by its path, and never forgets a path. So we reuse a ring of names, which is
long enough for Blender to have let go of each. A render may hold on to one, so it starts new rings.
"""

import secrets
from pathlib import Path
from typing import Any

import bpy

NAMES_PER_VOLUME = 32

_series: dict[int, tuple[str, int]] = {}  # by volume: its names' stem, and the last number


def next_path(volume: Any) -> Path:
    stem, number = _series.get(volume.session_uid) or (secrets.token_hex(8), 0)
    _series[volume.session_uid] = stem, (number + 1) % NAMES_PER_VOLUME
    return Path(bpy.app.tempdir, f"gas-{stem}-{number}.vdb")


def retire_names(*_: Any) -> None:
    _series.clear()


def discard(path: Path) -> None:
    """Deletes a temporary volume, and lowers Blender's cache limit briefly to free its grids."""
    if path.parent == Path(bpy.app.tempdir):
        path.unlink(missing_ok=True)
        preferences = bpy.context.preferences
        limit_mb, was_dirty = preferences.system.memory_cache_limit, preferences.is_dirty
        preferences.system.memory_cache_limit = 1
        preferences.system.memory_cache_limit, preferences.is_dirty = limit_mb, was_dirty
