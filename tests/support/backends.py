"""Opens any back end by name. For the renderers, a snapshot is first rebuilt as Blender objects."""

import numpy as np

from sensorscape.sim.backends.choosing import RENDERERS, open_backend
from sensorscape.sim.backends.gpu.backend import GpuBackend
from sensorscape.sim.rays import cutouts


def backend_for(name, request, snapshot):
    if name == "gpu":
        return GpuBackend(request.getfixturevalue("adapter"))
    if name not in RENDERERS:
        return open_backend(name)

    from sensorscape.stage.rendering.cycles_rays import CyclesBackend
    from sensorscape.stage.rendering.eevee_rays import EeveeBackend
    from sensorscape.stage.scenes.blend_files import new_blend

    request.getfixturevalue("extension")
    if name == "eevee":
        request.getfixturevalue("eevee")
    scene = new_blend()
    for batch in snapshot.batches:
        _add_objects(scene, batch)
    return EeveeBackend(scene) if name == "eevee" else CyclesBackend(scene)


def _add_objects(scene, batch):
    import bpy
    from mathutils import Matrix

    from sensorscape.stage.data.meshes import new_mesh

    mesh = new_mesh("Mesh", batch.mesh.vertices_m, batch.mesh.triangles)
    if cut := batch.mesh.cutouts:
        uvs = cut.records[:, : cutouts.MASK_START].view(np.float32)
        mesh.uv_layers.new().uv.foreach_set("vector", uvs.ravel())
        mesh.materials.append(_material_of(cut.masks))
    for placement in batch.world_from_mesh:
        obj = bpy.data.objects.new("Object", mesh)
        obj.matrix_world = Matrix([*placement.tolist(), (0, 0, 0, 1)])
        scene.collection.objects.link(obj)


def _material_of(mask):
    from sensorscape.stage.data.nodes import add_node

    from .blender import leaf_material

    width, height, extension, nearest = mask[: cutouts.LOWEST].tolist()
    texels = mask[cutouts.HEADER_WORDS :].view(np.uint8)[: width * height]
    material, shader, texture = leaf_material(
        texels.reshape(height, width) / 255,
        extension=cutouts.EXTENSIONS[extension].upper(),
        interpolation="Closest" if nearest else "Linear",
    )
    levels = {0: texture.outputs["Alpha"], 1: mask.view(np.float32)[cutouts.LOWEST] / 255}
    solid = add_node(material.node_tree, "ShaderNodeMath", levels, operation="GREATER_THAN")
    material.node_tree.links.new(solid.outputs[0], shader.inputs["Alpha"])
    return material
