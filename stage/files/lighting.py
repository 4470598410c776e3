"""A scene's lights and sky as a small .blend file, from which a scenario can start."""

from pathlib import Path

import bpy
from bpy.types import Scene

from ...sim.base.errors import warn
from ...sim.base.files import check_output_file
from ..data import caches
from ..daylight.daylight import is_our_sun
from ..scenes.blend_files import writing_blend

_PLAIN_WORLD_NODES = 2  # a background and the output


def has_own_lighting(scene: Scene) -> bool:
    """Tells whether the user has added a light, or made a sky of more than one colour."""
    tree = scene.world and not caches.is_generated(scene.world) and scene.world.node_tree
    has_sky = len(tree.nodes if tree else ()) > _PLAIN_WORLD_NODES
    return has_sky or any(obj.type == "LIGHT" and not is_our_sun(obj) for obj in scene.objects)


def save_lighting(scene: Scene, path: Path) -> None:
    """Writes a scene that has this one's lights, sky, units and render settings, and no more."""
    check_output_file(path, (".blend",))
    lights = [obj for obj in scene.objects if obj.type == "LIGHT"]
    copy = scene.copy()
    try:
        copy.property_unset("sensorscape")
        copy.camera = copy.background_set = None
        copy.timeline_markers.clear()
        if physics := copy.rigidbody_world:
            physics.collection = physics.constraints = None
        for members in (copy.collection.objects, copy.collection.children):
            for member in list(members):
                members.unlink(member)
        for light in lights:
            if light.parent:
                warn(
                    f"{path}: lacks the light '{light.name}', which '{light.parent.name}' carries. "
                    "Save the .blend file first, and the scenario will start from it."
                )
            else:
                copy.collection.objects.link(light)
        copy.view_layers[0].update()  # or the file would still list the objects that were unlinked
        with writing_blend(path):
            bpy.data.libraries.write(str(path), {copy}, path_remap="RELATIVE_ALL", compress=True)
    finally:
        bpy.data.scenes.remove(copy)
