"""The terrain object, built from the scene's terrain settings."""

import json
from typing import Any

import bpy
import numpy as np
from bpy.types import Object, Scene

from ..sim.colors import srgb_to_linear
from ..sim.errors import InputError
from ..sim.labels import TERRAIN_CLASS
from ..sim.maps.georeference import Georeference
from ..sim.maps.imagery import BARE_GROUND_SRGB, load_imagery
from ..sim.maps.land_cover import ground_colors
from ..sim.maps.overlay import Overlay
from ..sim.maps.settings import TerrainSettings
from ..sim.maps.surface import triangulate
from ..sim.maps.terrain import load_terrain
from ..sim.recording.png import decode_png, encode_png
from ..sim.scenario import Scenario
from . import caches, property_groups
from .meshes import new_mesh, write_attribute
from .nodes import add_node, new_matte_material

FILLED_SLOT = 1  # the material slot of faces over filled holes


def terrain_settings(scene: Scene) -> TerrainSettings | None:
    group = scene.sensorscape.terrain
    if not any(row.path for row in group.elevation):
        return None
    return property_groups.read(group, TerrainSettings, "Terrain")


def terrain_object(scene: Scene) -> Object | None:
    return next(iter(caches.find(scene, caches.TERRAIN)), None)


def terrain_facts(scene: Scene) -> dict[str, Any] | None:
    """`size_m`, `elevation_m`, `triangles` and `georeference` of the terrain as it was built."""
    thing = terrain_object(scene)
    return json.loads(thing.sensorscape.facts) if thing else None


def georeference(scene: Scene) -> Georeference:
    """The terrain's, or if that has no CRS, that of the scene's own origin."""
    facts, own = terrain_facts(scene), scene.sensorscape
    mapped = Georeference.from_json(facts["georeference"]) if facts else Georeference()
    if mapped.crs or not own.use_origin_lonlat:
        return mapped
    scenario = property_groups.read(
        own, Scenario, f"Scene '{scene.name}'", terrain=None, vegetation=()
    )
    assert scenario.origin_lonlat
    return Georeference.at(*scenario.origin_lonlat, scenario.origin_height_m)


def is_terrain_stale(scene: Scene) -> bool:
    settings, thing = terrain_settings(scene), terrain_object(scene)
    if settings is None:
        return False
    return thing is None or thing.sensorscape.built_from != caches.digest(settings)


def build_terrain(scene: Scene) -> Object:
    """Builds the terrain, or rebuilds it in the same object. If that fails, the old one stays."""
    settings = terrain_settings(scene)
    if settings is None:
        raise InputError("Terrain: no elevation map is chosen. Choose one.")
    terrain = load_terrain(settings)
    surface = triangulate(terrain)
    if not len(surface.triangles):
        raise InputError(
            f"{settings.elevation[0]}: has no four neighbouring heights, so with open holes no "
            'ground is left. Set holes = "fill".'
        )
    imagery = None
    if settings.imagery:
        imagery = load_imagery(settings.imagery, terrain.georeference, terrain.bounds_m)
    elif settings.land_cover:
        imagery = ground_colors(settings.land_cover, terrain.georeference, terrain.bounds_m)

    mesh = caches.ours(new_mesh("Terrain", surface.vertices_m, surface.triangles))
    mesh.shade_smooth()
    write_attribute(mesh, "material_index", surface.filled * FILLED_SLOT, "FACE")
    drape = imagery or Overlay(np.zeros((3, 1, 1)), terrain.bounds_m)
    uv = drape.shares(surface.vertices_m[:, :2]).astype(np.float32)
    mesh.uv_layers.new(name="Map").uv.foreach_set("vector", uv[surface.triangles].ravel())

    thing = terrain_object(scene)
    chosen = thing and thing.data.materials and thing.data.materials[0]
    material = chosen if chosen and not caches.is_ours(chosen) else _ground_material(imagery)
    mesh.materials.append(material)
    mesh.materials.append(material)
    if thing:
        earlier, thing.data = thing.data, mesh
        caches.discard([earlier])
    else:
        thing = caches.add(scene, caches.TERRAIN, "Terrain", mesh)
        thing.sensorscape.label.class_name = TERRAIN_CLASS
    thing.sensorscape.built_from = caches.digest(settings)
    thing.sensorscape.facts = json.dumps(
        {
            "size_m": terrain.size_m,
            "elevation_m": terrain.elevation_m,
            "triangles": len(surface.triangles),
            "georeference": terrain.georeference.to_json(),
            "imagery_m": imagery.bounds_m.tolist() if imagery else None,
        }
    )
    return thing


def draped_imagery(scene: Scene) -> Overlay | None:
    """The picture on the terrain, if it is still the one that was built."""
    thing, facts = terrain_object(scene), terrain_facts(scene)
    material = thing and thing.data.materials and thing.data.materials[0]
    if not (facts and facts["imagery_m"] and material and caches.is_ours(material)):
        return None
    for node in material.node_tree.nodes:
        image = node.image if node.type == "TEX_IMAGE" else None
        if image and caches.is_ours(image) and image.packed_file:
            pixels = decode_png(image.packed_file.data).transpose(2, 0, 1)
            return Overlay(pixels, np.array(facts["imagery_m"]))
    return None


def _ground_material(imagery: Overlay | None) -> Any:
    mean = imagery.values.mean(axis=(1, 2)) if imagery else np.array(BARE_GROUND_SRGB)
    material, color = new_matte_material("Terrain", srgb_to_linear(mean / 255).tolist())
    if imagery:
        # Packed, so that the .blend records on a machine that does not have the maps.
        png = encode_png(imagery.values.transpose(1, 2, 0))
        image = caches.ours(bpy.data.images.new("Terrain imagery", 1, 1))
        image.pack(data=png, data_len=len(png))
        image.source = "FILE"
        texture = add_node(
            material.node_tree, "ShaderNodeTexImage", image=image, extension="EXTEND"
        )
        material.node_tree.links.new(texture.outputs["Color"], color)
        material.node_tree.nodes.active = texture
    return caches.ours(material)
