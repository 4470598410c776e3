"""Registers the command line with Blender, as `blender --command sensorscape`."""

from typing import Any

import bpy

_handle: Any = None  # a process has one Blender, and so one registration


def register() -> None:
    global _handle
    if _handle is None:
        _handle = bpy.utils.register_cli_command("sensorscape", _execute)


def unregister() -> None:
    global _handle
    if _handle is not None:
        bpy.utils.unregister_cli_command(_handle)
        _handle = None


def _execute(arguments: list[str]) -> int:
    from .cli import main

    return main(arguments)
