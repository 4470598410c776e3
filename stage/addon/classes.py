"""Registering the operators and panels that modules define."""

import importlib
from collections.abc import Iterable
from typing import Any

import bpy


def blender_classes(package: str, modules: Iterable[str]) -> list[Any]:
    """Returns the classes named SENSORSCAPE_* that these modules define, in their order."""
    return [
        value
        for module in (importlib.import_module(f".{name}", package) for name in modules)
        for name, value in vars(module).items()
        if name.startswith("SENSORSCAPE_") and value.__module__ == module.__name__
    ]


def register_classes(classes: list[Any]) -> None:
    for blender_class in classes:
        if not blender_class.is_registered:
            bpy.utils.register_class(blender_class)


def unregister_classes(classes: list[Any]) -> None:
    for blender_class in reversed(classes):
        if blender_class.is_registered:
            bpy.utils.unregister_class(blender_class)
