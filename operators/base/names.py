"""Names for new rigs, sensors and layers, and paths that the user has typed."""

import itertools
from collections.abc import Iterable
from pathlib import Path

import bpy

from ...sim.base.errors import InputError
from ...stage.data.property_groups import relative_path


def unused_name(stem: str, taken: Iterable[str]) -> str:
    used = {name.casefold() for name in taken}
    candidates = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
    return next(name for name in candidates if name.casefold() not in used)


def full_path(written: str) -> Path:
    if not (path := Path(bpy.path.abspath(written))).is_absolute():
        raise InputError(
            f"'{written}' is relative, but there is no folder to start from. "
            "Save the .blend file, or give a full path."
        )
    return path


def as_preferred(path: str) -> str:
    """Returns a path relative to the saved file, unless the preferences turn Relative Paths off."""
    return relative_path(path) if bpy.context.preferences.filepaths.use_relative_paths else path
