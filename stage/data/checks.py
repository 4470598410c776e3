"""States of a .blend file that would make a recording silently wrong."""

import bpy
from bpy.types import Object, Scene

from ...sim.base.errors import InputError, warn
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
    shown = (own for own in scene.objects if own.data and not own.hide_render)
    if misfit := next((own for own in shown if not caches.fits_unit(scene, own)), None):
        warn(
            f"'{misfit.name}' was made under another Unit Scale, and now has the wrong size. "
            "Make it again, or set the scale back."
        )
    if unbaked := next(unbaked_physics(scene), None):
        warn(f"{unbaked} not baked, so sensors may see them frozen. Bake them.")


def require_baked(scene: Scene) -> None:
    """Otherwise a sample would depend on those that its process has taken before."""
    if unbaked := next(unbaked_physics(scene), None):
        raise InputError(f"{unbaked} not baked, so processes would disagree. Bake them.")


def require_local(obj: Object) -> None:
    """Settings on a linked object would be lost on saving."""
    if obj.library:
        raise InputError(
            f"The object '{obj.name}' is linked from {obj.library.filepath}, so it cannot keep "
            "settings. Make it local, or give them to an empty that instances its collection."
        )


def is_animated(obj: Object) -> bool:
    """Tells whether an object has keys, drivers or constraints."""
    keys = obj.animation_data
    return bool(obj.constraints or (keys and (keys.action or keys.drivers or keys.nla_tracks)))
