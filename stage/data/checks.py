"""Checks for states of a .blend file that would make a recording silently wrong."""

from typing import Any

import bpy
from bpy.types import Object, Scene

from ...sim.base.errors import InputError, suggest, warn
from . import caches
from .physics import unbaked_physics


def check_scene(scene: Scene) -> None:
    linked = (bpy.data.collections, bpy.data.objects, bpy.data.meshes, bpy.data.materials)
    for block in (block for kind in (*linked, bpy.data.node_groups) for block in kind):
        if block.is_missing and block.users:
            raise InputError(
                f"{bpy.path.abspath(block.library.filepath)}: this linked file is missing, or "
                f"lacks '{block.name}'. Restore it, or remove what the scene links from it."
            )
    shown = (obj for obj in scene.objects if obj.data and not obj.hide_render)
    if misfit := next((obj for obj in shown if not caches.fits_unit(scene, obj)), None):
        warn(
            f"'{misfit.name}' was made under another Unit Scale, and now has the wrong size. "
            "Make it again, or set the scale back."
        )
    if unbaked := next(unbaked_physics(scene), None):
        warn(f"{unbaked} not baked, so sensors may see them frozen. Bake them.")


def require_baked(scene: Scene) -> None:
    """Refuses unbaked physics, with which a sample would depend on the samples before it."""
    if unbaked := next(unbaked_physics(scene), None):
        raise InputError(f"{unbaked} not baked, so processes would disagree. Bake them.")


def require_local(obj: Object) -> None:
    """Refuses a linked object, as settings on it would be lost on saving."""
    if obj.library:
        raise InputError(
            f"The object '{obj.name}' is linked from {obj.library.filepath}, so it cannot keep "
            "settings. Make it local, or give them to an empty that instances its collection."
        )


def is_animated(obj: Object) -> bool:
    """Tells whether an object has keys, drivers or constraints."""
    keys = obj.animation_data
    return bool(obj.constraints or (keys and (keys.action or keys.drivers or keys.nla_tracks)))


def find_named(blocks: Any, name: str, place: str, noun: str = "object") -> Any:
    """Returns the data-block with this name, or raises an `InputError` that starts with `place`."""
    if name not in blocks:
        advice = suggest(name, blocks.keys())
        raise InputError(f"{place}: the scene has no {noun} '{name}'. {advice}")
    return blocks[name]
