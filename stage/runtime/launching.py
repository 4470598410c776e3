"""Starts this copy of Sensorscape in another process, under the same Python or Blender."""

import os
import sys
from pathlib import Path

from ...sim.base.user_folders import cache_folder, extension_folders

_SCRIPT = str(Path(__file__).parents[2] / "scripts" / "run.py")


def sensorscape_command() -> list[str]:
    """Returns the start of a command line, to which callers add a command and its arguments."""
    bpy = sys.modules.get("bpy")  # the parent process of a run does not load Blender
    if not (bpy and bpy.app.binary_path):
        return [sys.executable, "-P", _SCRIPT]
    flags = ["--background", "--factory-startup", *["--online-mode"] * bpy.app.online_access]
    return [bpy.app.binary_path, *flags, "--python", _SCRIPT, "--"]


def sensorscape_environment() -> dict[str, str]:
    """Returns the variables for that process, in which no extension is enabled."""
    return os.environ | ({"SENSORSCAPE_CACHE": str(cache_folder())} if extension_folders else {})
