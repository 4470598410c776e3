"""`blender --command sensorscape`."""

from typing import Any

import bpy

_handles: list[Any] = []


def register() -> None:
    if not _handles:
        _handles.append(bpy.utils.register_cli_command("sensorscape", _execute))


def unregister() -> None:
    while _handles:
        bpy.utils.unregister_cli_command(_handles.pop())


def _execute(arguments: list[str]) -> int:
    from .cli import main

    return main(arguments)
