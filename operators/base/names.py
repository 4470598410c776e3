"""Names for new rigs, sensors and layers, and for places to write to."""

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
            f"'{written}' has no place to start from. "
            "Save the .blend file, or choose a place by its full path."
        )
    return path


def as_preferred(path: str) -> str:
    """Relative to the saved file, unless the user's preferences say otherwise."""
    if bpy.data.filepath and bpy.context.preferences.filepaths.use_relative_paths:
        return relative_path(path, str(Path(bpy.data.filepath).parent))
    return path
