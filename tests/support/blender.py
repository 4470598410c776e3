"""Makes Blender objects as users do, and reads back what rays see of them."""

from contextlib import closing, contextmanager

import bpy
import numpy as np

from sensorscape.sim.backends.ground import Ground
from sensorscape.stage.data.meshes import new_mesh
from sensorscape.stage.data.nodes import add_node, empty_tree, new_geometry_tree
from sensorscape.stage.scenes.world import BlenderWorld


def cube(name="Cube", at=(0, 0, 0), size=1.0):
    bpy.ops.mesh.primitive_cube_add(size=1, location=at)
    obj = bpy.context.object
    obj.name, obj.scale = name, np.broadcast_to(size, 3)
    return obj


def empty(name="Empty", at=(0, 0, 0)):
    obj = bpy.data.objects.new(name, None)
    obj.location = at
    bpy.context.scene.collection.objects.link(obj)
    return obj


def collection_of(name, *objects):
    """Moves objects out of the scene, into a new collection."""
    collection = bpy.data.collections.new(name)
    for obj in objects:
        collection.objects.link(obj)
        for other in obj.users_collection:
            if other != collection:
                other.objects.unlink(obj)
    return collection


def instancer(name, asset, places):
    """Returns an object whose Geometry Nodes instance an object or a collection at each place."""
    obj = bpy.data.objects.new(name, new_mesh(name, np.array(places, float)))
    bpy.context.scene.collection.objects.link(obj)
    tree, points = new_geometry_tree(name)
    if isinstance(asset, bpy.types.Collection):
        source = add_node(tree, "GeometryNodeCollectionInfo", {"Collection": asset}).outputs[0]
    else:
        info = add_node(tree, "GeometryNodeObjectInfo", {"Object": asset, "As Instance": True})
        source = info.outputs["Geometry"]
    placed = add_node(tree, "GeometryNodeInstanceOnPoints", {"Points": points, "Instance": source})
    add_node(tree, "NodeGroupOutput", {0: placed.outputs[0]})
    obj.modifiers.new("Nodes", "NODES").node_group = tree
    return obj


def glowing(obj, color):
    material = bpy.data.materials.new(obj.name)
    tree = empty_tree(material)
    glow = add_node(tree, "ShaderNodeEmission", {"Color": (*color, 1)})
    add_node(tree, "ShaderNodeOutputMaterial", {"Surface": glow.outputs[0]})
    obj.data.materials.append(material)
    return obj


def leaf_material(alpha, **options):
    """Returns a material, its shader and its texture node. Row 0 of `alpha` is the lowest."""
    height, width = np.shape(alpha)
    image = bpy.data.images.new("Leaf", width, height, alpha=True)
    image.pixels.foreach_set(np.dstack([np.ones((height, width, 3)), alpha]).astype("f4").ravel())
    image.pack()
    material = bpy.data.materials.new("Leaf")
    tree = empty_tree(material)
    texture = add_node(tree, "ShaderNodeTexImage", image=image, **options)
    shader = add_node(tree, "ShaderNodeBsdfPrincipled", {"Alpha": texture.outputs["Alpha"]})
    add_node(tree, "ShaderNodeOutputMaterial", {"Surface": shader.outputs[0]})
    return material, shader, texture


def key_linearly(obj, path, values_by_frame):
    for frame, value in values_by_frame.items():
        setattr(obj, path, value)
        obj.keyframe_insert(path, frame=frame)
    (strip,) = obj.id_data.animation_data.action.layers[0].strips
    for curve in (curve for bag in strip.channelbags for curve in bag.fcurves):
        for key in curve.keyframe_points:
            key.interpolation = "CONSTANT" if isinstance(value, bool) else "LINEAR"


@contextmanager
def world_of(scene):
    with closing(BlenderWorld(scene)) as world:
        yield world


def snapshot_of(scene, time_s=0.0):
    with world_of(scene) as world:
        return world.snapshot(time_s)


def look_down(snapshot, places):
    """Returns the heights at (x, y) places, and the hits there."""
    return Ground(snapshot).look_down(np.array(places, float))


def stored_triangles(snapshot):
    return sum(len(mesh.triangles) for mesh in snapshot.meshes)
