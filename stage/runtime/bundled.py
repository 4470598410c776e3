"""Imports the Python modules that Blender ships beside bpy."""

import importlib
from typing import Any

import bpy

from ...sim.base.errors import SetupError


def bundled_module(name: str) -> Any:
    """Returns a module such as openvdb, or raises SetupError if this Blender lacks it."""
    try:
        bpy.utils.expose_bundled_modules()
        return importlib.import_module(name)
    except ImportError as error:
        raise SetupError(
            f"This Blender lacks the Python module {name} ({error}). Use a build from blender.org."
        ) from None
