"""Plant objects: one a model, a vertex a plant, and Geometry Nodes to instance the asset."""

import json

import numpy as np
from bpy.types import Scene

from ..sim.labels import FIRST_PLANT_ID
from ..sim.settings.declaration import require_distinct
from ..sim.vegetation.probability import load_probability
from ..sim.vegetation.scatter import Stand, scatter
from ..sim.vegetation.settings import VegetationLayer
from ..sim.vegetation.thinning import Thinning
from . import caches, property_groups
from .assets import Asset, asset_height, find_variants, instancing_tree
from .built_in_plants import is_built_in
from .contents import PLANT_NUMBER
from .ground import SceneGround
from .meshes import new_mesh, write_attribute
from .power_lines import corridors
from .terrain import georeference, terrain_object
from .units import metres_per_unit


def vegetation_layers(scene: Scene) -> list[VegetationLayer]:
    rows = scene.sensorscape.vegetation
    layers = [property_groups.read(row, VegetationLayer, f"Layer '{row.name}'") for row in rows]
    require_distinct("vegetation", (layer.name for layer in layers))
    return layers


def plant_counts(scene: Scene) -> dict[str, int]:
    """How many plants each layer has, as they were last scattered."""
    counts: dict[str, int] = {}
    for thing in caches.find(scene, caches.PLANTS):
        layer = json.loads(thing.sensorscape.facts)["layer"]
        counts[layer] = counts.get(layer, 0) + len(thing.data.vertices)
    return counts


def are_plants_stale(scene: Scene) -> bool:
    built_from = {thing.sensorscape.built_from for thing in caches.find(scene, caches.PLANTS)}
    return built_from != ({_digest(scene)} if scene.sensorscape.vegetation else set())


def scatter_plants(scene: Scene) -> int:
    """Replaces all plants, and gives their number. If that fails, the old ones stay."""
    layers = vegetation_layers(scene)
    assets = {model: find_variants(model) for la in layers for model in la.models}
    stands = []
    if layers:
        ground = SceneGround(scene)
        bounds_m = ground.bounds_m[:, :2]
        maps = [load_probability(layer, georeference(scene), bounds_m) for layer in layers]
        stands = scatter(layers, maps, bounds_m, ground.soil_height_m, scene.sensorscape.seed)
        thin = Thinning(ground, georeference(scene), corridors(scene))
        for number, stand in enumerate(stands):
            variants = assets[stand.model]
            heights_m = np.array([asset_height(v) * _asset_unit_m(scene, v) for v in variants])
            stands[number] = thin(stand, heights_m[stand.variants(len(variants))])
    caches.remove(caches.find(scene, caches.PLANTS))
    for stand in stands:
        _add_stand(scene, stand, assets[stand.model])
    return sum(map(len, stands))


def _digest(scene: Scene) -> str:
    terrain, settings = terrain_object(scene), scene.sensorscape
    built_from = terrain and terrain.sensorscape.built_from
    lines = sorted({thing.sensorscape.built_from for thing in caches.find(scene, caches.POWER)})
    return caches.digest(
        vegetation_layers(scene), settings.seed, settings.ground, built_from, *lines
    )


def _asset_unit_m(scene: Scene, asset: Asset) -> float:
    """The user's assets are in the scene's units, and the built-in ones in metres."""
    return 1.0 if is_built_in(asset) else metres_per_unit(scene)


def _add_stand(scene: Scene, stand: Stand, variants: list[Asset]) -> None:
    name = f"{stand.layer.name}: {stand.model.asset}"
    mesh = caches.ours(new_mesh(name, stand.positions_m))
    write_attribute(mesh, "heading", stand.headings)
    write_attribute(mesh, "size", stand.scales * _asset_unit_m(scene, variants[0]))
    write_attribute(mesh, "variant", stand.variants(len(variants)))
    write_attribute(mesh, PLANT_NUMBER, stand.ids - np.uint32(FIRST_PLANT_ID))
    thing = caches.add(scene, caches.PLANTS, name, mesh, _digest(scene))
    thing.sensorscape.label.class_name = stand.model.class_name or stand.layer.name
    thing.sensorscape.facts = json.dumps({"layer": stand.layer.name})
    thing.modifiers.new("Plants", "NODES").node_group = instancing_tree(name, *variants)
