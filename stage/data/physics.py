"""Blender's own simulations, whose frames depend on those before unless they are baked."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.types import Scene

from ..runtime.console import silenced_stdout
from .units import frame_at


def unbaked_physics(scene: Scene) -> Iterator[str]:
    """Yields each unbaked simulation as the start of a sentence, such as "The rigid bodies are"."""
    physics = scene.rigidbody_world
    bodies = [obj.rigid_body for obj in scene.objects if obj.rigid_body]
    is_simulated = any(body.type == "ACTIVE" and not body.kinematic for body in bodies)
    if is_simulated and physics and physics.enabled and not physics.point_cache.is_baked:
        yield "The rigid bodies are"
    for obj in scene.objects:
        for modifier in obj.modifiers:
            if not obj.hide_render and modifier.show_render and _lacks_bake(modifier):
                yield f"The physics of '{modifier.name}' on '{obj.name}' are"


def frame_for_copy(scene: Scene, time_s: float) -> tuple[int, float]:
    """Returns the frame and the subframe at which a copy of the scene may be evaluated.

    Exactly on the second frame of its rigid bodies, a copy builds a physics world. That frees the
    bodies of the scene's own world, and Blender crashes later. So this is the next float after it.
    """
    frame, subframe = frame_at(scene, time_s)
    if physics := scene.rigidbody_world:
        speed = np.float32(scene.render.frame_map_old / scene.render.frame_map_new)
        exact = np.float32(frame + subframe)
        while exact * speed == physics.point_cache.frame_start + 1:
            exact = np.nextafter(exact, np.float32(np.inf))
            subframe = float(exact) - frame
    return frame, subframe


def embed_node_bakes(scene: Scene) -> None:
    """Moves into the open file what Geometry Nodes have baked to disk."""
    for modifier in (m for obj in scene.objects for m in obj.modifiers if m.type == "NODES"):
        for bake in modifier.bakes:
            if _is_on_disk(modifier, bake):
                bpy.ops.object.geometry_node_bake_pack_single(**_address_of(modifier, bake))
            bake.directory = ""
        modifier.bake_directory = ""


def _lacks_bake(modifier: Any) -> bool:
    match modifier.type:
        case "CLOTH" | "SOFT_BODY":
            return not modifier.point_cache.is_baked
        case "PARTICLE_SYSTEM":
            system, settings = modifier.particle_system, modifier.particle_system.settings
            moves = settings.physics_type not in ("NO", "KEYED") and settings.type == "EMITTER"
            return bool(moves or system.use_hair_dynamics) and not system.point_cache.is_baked
        case "FLUID" if modifier.domain_settings:
            return not modifier.domain_settings.has_cache_baked_any
        case "DYNAMIC_PAINT" if modifier.canvas_settings:
            surfaces = modifier.canvas_settings.canvas_surfaces
            return not all(surface.point_cache.is_baked for surface in surfaces)
        case "NODES":
            return not all(
                _is_on_disk(modifier, bake) or _is_packed(modifier, bake)
                for bake in modifier.bakes
                if bake.node and bake.node.type == "SIMULATION_OUTPUT" and not bake.node.mute
            )
    return False


def _is_on_disk(modifier: Any, bake: Any) -> bool:
    in_common = modifier.bake_directory and f"{modifier.bake_directory}/{bake.bake_id}"
    if not (written := bake.directory if bake.use_custom_path else in_common):
        return False
    folder = Path(bpy.path.abspath(written, library=modifier.id_data.library))
    return any(folder.glob("meta/*.json"))


def _is_packed(modifier: Any, bake: Any) -> bool:
    """Tells whether a bake is packed into the .blend file.

    No property says so. We try to unpack it from a copy of the object, into a folder that seems to
    hold the frames already, so that Blender writes nothing.
    """
    copy = modifier.id_data.copy()
    try:
        with tempfile.TemporaryDirectory() as folder, silenced_stdout():
            Path(folder, "meta").mkdir()
            Path(folder, "meta", "00001_00000.json").touch()
            twin = copy.modifiers[modifier.name]
            twin_bake = next(other for other in twin.bakes if other.bake_id == bake.bake_id)
            twin_bake.use_custom_path, twin_bake.directory = True, folder
            unpack = bpy.ops.object.geometry_node_bake_unpack_single
            return "FINISHED" in unpack(**_address_of(twin, twin_bake), method="USE_ORIGINAL")
    except RuntimeError:  # there is something to unpack, but the file is not saved
        return True
    finally:
        bpy.data.objects.remove(copy)


def _address_of(modifier: Any, bake: Any) -> dict[str, Any]:
    owner = modifier.id_data.session_uid
    return {"session_uid": owner, "modifier_name": modifier.name, "bake_id": bake.bake_id}
