"""Paths that the user has typed."""

from pathlib import Path

import bpy

from ...sim.base.errors import InputError
from ...stage.data.property_groups import relative_path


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
