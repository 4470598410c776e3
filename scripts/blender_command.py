"""Registers the command line with Blender, as `blender --command sensorscape`."""

from typing import Any

import bpy

_handles: list[Any] = []  # holds Blender's handle for the command while it is registered


def register() -> None:
    if not _handles:
        _handles.append(bpy.utils.register_cli_command("sensorscape", _execute))


def unregister() -> None:
    if _handles:
        bpy.utils.unregister_cli_command(_handles.pop())


def _execute(arguments: list[str]) -> int:
    from .cli import main

    return main(arguments)
