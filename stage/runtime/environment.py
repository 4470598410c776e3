"""Loads Blender's Python modules, and tells the user what to do if that fails."""

import importlib
import sys
from typing import Any

from ...sim.base.errors import SetupError
from . import system_libraries

BLENDER_FOR_PYTHON = {(3, 11): "4.5", (3, 13): "5.2"}
DEPENDENCIES = (
    "numba", "embreex", "rasterio", "laspy", "lazrs", "wgpu", "yaml", "rosbags", "lxml",
    "manifold3d", "websockets", "isal", "platformdirs", "tomli_w", "stream_zip", "anyascii",
    "scipy", "shapely", "osmium",
)  # fmt: skip


def require_blender() -> None:
    """Imports bpy, or raises a SetupError that says what to install."""
    try:
        import bpy  # noqa: F401
    except ImportError as error:
        raise SetupError(_import_advice(error)) from None


def bundled_module(name: str) -> Any:
    """Returns a module that Blender ships, such as openvdb, or raises a SetupError."""
    require_blender()
    try:
        sys.modules["bpy"].utils.expose_bundled_modules()
        return importlib.import_module(name)
    except ImportError as error:
        raise SetupError(
            f"This Blender lacks the Python module {name} ({error}). Use a build from blender.org."
        ) from None


def _import_advice(error: ImportError) -> str:
    if not isinstance(error, ModuleNotFoundError):
        if advice := system_libraries.install_advice(system_libraries.FOR_BLENDER):
            return advice
        if "open3d" in sys.modules:
            return "Blender's module bpy does not load after Open3D. Import bpy before open3d."
        return f"Blender's module bpy does not load ({error}). Install what it names."
    major, minor = sys.version_info[:2]
    if blender := BLENDER_FOR_PYTHON.get((major, minor)):
        return f"This needs Blender's module bpy. Install it: pip install 'bpy=={blender}.*'"
    return (
        f"This needs Blender, and its module bpy does not exist for Python {major}.{minor}. "
        "Install Sensorscape under Python 3.13 or 3.11, or run it inside Blender."
    )
