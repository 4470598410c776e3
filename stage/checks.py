"""States of a .blend file that would make a recording silently wrong."""

from collections.abc import Iterator
from typing import Any

import bpy
from bpy.types import Object, Scene

from ..sim.errors import InputError, warn


def check_scene(scene: Scene) -> None:
    linked = (bpy.data.collections, bpy.data.objects, bpy.data.meshes, bpy.data.materials)
    for block in (block for kind in (*linked, bpy.data.node_groups) for block in kind):
        if block.is_missing and block.users:
            raise InputError(
                f"{bpy.path.abspath(block.library.filepath)}: this linked file is missing, or "
                f"lacks '{block.name}'. Restore it, or remove what the scene links from it."
            )
    if unbaked := next(_unbaked(scene), None):
        warn(f"{unbaked} not baked, so sensors may see them frozen. Bake them.")


def require_baked(scene: Scene) -> None:
    """Otherwise a sample would depend on those that its process has taken before."""
    if unbaked := next(_unbaked(scene), None):
        raise InputError(f"{unbaked} not baked, so processes would disagree. Bake them.")


def _unbaked(scene: Scene) -> Iterator[str]:
    physics = scene.rigidbody_world
    bodies = [thing.rigid_body for thing in scene.objects if thing.rigid_body]
    is_simulated = any(body.type == "ACTIVE" and not body.kinematic for body in bodies)
    if is_simulated and physics and physics.enabled and not physics.point_cache.is_baked:
        yield "The rigid bodies are"
    for thing in (own for own in scene.objects if not own.hide_render):
        for modifier in thing.modifiers:
            if modifier.show_render and _lacks_bake(modifier):
                yield f"The physics of '{modifier.name}' on '{thing.name}' are"


def _lacks_bake(modifier: Any) -> bool:
    match modifier.type:
        case "CLOTH" | "SOFT_BODY":
            return not modifier.point_cache.is_baked
        case "PARTICLE_SYSTEM":
            own = modifier.particle_system
            moves = (
                own.settings.physics_type not in ("NO", "KEYED") and own.settings.type == "EMITTER"
            )
            return bool(moves or own.use_hair_dynamics) and not own.point_cache.is_baked
        case "FLUID" if modifier.domain_settings:
            return not modifier.domain_settings.has_cache_baked_any
        case "DYNAMIC_PAINT" if modifier.canvas_settings:
            return not all(
                own.point_cache.is_baked for own in modifier.canvas_settings.canvas_surfaces
            )
    return False


def require_local(thing: Object) -> None:
    """Settings on a linked object would be lost on saving."""
    if thing.library:
        raise InputError(
            f"The object '{thing.name}' is linked from {thing.library.filepath}, so it cannot keep "
            "settings. Make it local, or give them to an empty that instances its collection."
        )
