"""Which of the measured surfaces, such as bark or soil, a built-in material stands for."""

import re
from typing import Any

import bpy

from . import caches

_SURFACE = "sensorscape_surface"
# Release 0.1 did not mark its materials, so they are known by their names and their users.
_UNMARKED_PLANT = re.compile(r"(?:Pine|Spruce|Birch|Oak|Shrub) (bark|needles|leaves)|(Grass)")


def mark_surface(material: Any, surface: str) -> Any:
    """Gives a built-in material its surface, and returns it. A user's label overrides that."""
    material[_SURFACE] = surface
    return material


def built_in_surface(material: Any) -> str:
    """Returns the surface of a material that Sensorscape has made, or "" for any other."""
    if (surface := material.get(_SURFACE)) is not None:
        return str(surface)
    name = re.sub(r"\.\d+$", "", material.name)
    if name == "Terrain" and caches.is_generated(material):
        return "soil"
    if plant := _UNMARKED_PLANT.fullmatch(name):
        plants = (obj for obj in bpy.data.objects if "sensorscape_plant" in obj)
        if any(material.original in obj.data.materials[:] for obj in plants):
            return (plant[1] or plant[2]).lower()
    return ""
