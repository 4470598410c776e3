"""Starting this very copy of Sensorscape, under the same Python or Blender."""

import sys
from pathlib import Path

_SCRIPT = str(Path(__file__).parents[2] / "scripts" / "run.py")


def own_command() -> list[str]:
    """To which a command and its arguments are added."""
    bpy = sys.modules.get("bpy")  # a run's parent process needs none
    if not (bpy and bpy.app.binary_path):
        return [sys.executable, "-P", _SCRIPT]
    flags = ["--background", "--factory-startup", *["--online-mode"] * bpy.app.online_access]
    return [bpy.app.binary_path, *flags, "--python", _SCRIPT, "--"]
