"""The terrain object, built from the scene's terrain settings."""

import json
import math
from typing import Any

import numpy as np
from bpy.types import Object, Scene

from ...sim.base.errors import InputError
from ...sim.base.steps import Steps, run_in_thread, stepwise
from ...sim.formats.png import decode_png
from ...sim.geometry.views import Viewpoint
from ...sim.landscape.ground import StreamedGround
from ...sim.landscape.settings import StreamingSettings
from ...sim.landscape.store import Store
from ...sim.maps.georeference import Georeference
from ...sim.maps.overlay import Overlay
from ...sim.rays.textures import GroundPicture
from ...sim.simulation.scenario import Scenario
from ...sim.terrain.earthworks import Earthworks
from ...sim.terrain.land_cover import ground_picture
from ...sim.terrain.settings import TerrainSettings
from ...sim.terrain.surface import triangulate
from ...sim.terrain.terrain import Terrain, load_terrain, size_of
from ...sim.world.labels import TERRAIN_CLASS
from ..data import caches, property_groups
from ..data.meshes import new_mesh, write_attribute
from .earthworks import stored_earthworks
from .ground_meshes import (
    ground_material,
    ground_mesh,
    ground_pictures,
    show_patches,
    users_material,
)

FILLED_SLOT = 1  # the material slot of faces over filled holes
_SMALL_STORE_BYTES = 64 << 20

providers_in_use: set[str] = set()  # the Python files that the user has already chosen to run


def terrain_settings(scene: Scene) -> TerrainSettings | None:
    group = scene.sensorscape.terrain
    if not any(row.path for row in (*group.elevation, *group.provider)):
        return None
    return property_groups.read(group, TerrainSettings, "Terrain")


def terrain_object(scene: Scene) -> Object | None:
    return next(iter(caches.find(scene, caches.TERRAIN)), None)


def terrain_facts(scene: Scene) -> dict[str, Any] | None:
    """Returns the `size_m`, `elevation_m`, `triangles` and `georeference` of the built terrain."""
    obj = terrain_object(scene)
    return json.loads(obj.sensorscape.facts) if obj else None


def georeference(scene: Scene) -> Georeference:
    """Returns the terrain's georeference, or if that has no CRS, one at the scene's origin."""
    facts = terrain_facts(scene)
    mapped = Georeference.from_json(facts["georeference"]) if facts else Georeference()
    return mapped if mapped.crs else origin_georeference(scene) or mapped


def origin_georeference(scene: Scene) -> Georeference | None:
    """Returns the georeference that `origin_lonlat` gives, if that is set."""
    if not (stored := scene.sensorscape).use_origin_lonlat:
        return None
    place_name = f"Scene '{scene.name}'"
    scenario = property_groups.read(stored, Scenario, place_name, terrain=None, vegetation=())
    assert scenario.origin_lonlat
    return Georeference.at(*scenario.origin_lonlat, scenario.origin_height_m)


def is_terrain_stale(scene: Scene) -> bool:
    settings, obj = terrain_settings(scene), terrain_object(scene)
    if settings is None:
        return False
    return obj is None or caches.built_from(scene, obj) != caches.digest(settings)


def is_streamed(scene: Scene) -> bool:
    """Tells whether the terrain was built as a streamed one."""
    return bool((terrain_facts(scene) or {}).get("streamed"))


def is_level(scene: Scene) -> bool:
    """Tells whether the terrain is the level one that a town gets in place of any other ground."""
    return bool((terrain_facts(scene) or {}).get("level"))


def streaming_settings(scene: Scene) -> StreamingSettings:
    return property_groups.read(scene.sensorscape.streaming, StreamingSettings, "Streaming")


def streamed_ground(scene: Scene, store: Store | None = None) -> StreamedGround:
    settings = terrain_settings(scene)
    if settings is None or is_terrain_stale(scene):
        raise InputError(
            "The terrain is streamed, but was not built from its present settings. "
            "Press Build Terrain."
        )
    earthworks, facts = stored_earthworks(terrain_object(scene)), terrain_facts(scene)
    ground = _open_ground(settings, streaming_settings(scene), store, earthworks)
    origins_m = [(facts or {})["georeference"]["origin"], ground.provider.georeference.origin_m]
    if np.ptp(origins_m, axis=0).max() > 1e-3:
        raise InputError(
            f"{ground.provider.name}: has changed since the terrain was built, and no longer "
            "fits the scene's origin. Press Build Terrain, or build the scenario again."
        )
    return ground


@stepwise
def build_terrain(scene: Scene) -> Steps[Object]:
    """Builds the terrain, or rebuilds it in the same object. If that fails, the old one stays."""
    settings = terrain_settings(scene)
    if settings is None:
        raise InputError("Terrain: no elevation map is chosen. Choose one.")
    build = _build_streamed if settings.is_streamed else _build_whole
    return (yield from build(scene, settings))


def build_level_terrain(
    scene: Scene, bounds_m: np.ndarray, place: Georeference, built_from: str
) -> Object:
    """Builds a level rectangle at z = 0. A terrain from maps later takes over its object."""
    (west, south), (east, north) = bounds_m.tolist()
    corners_m = np.array([(west, south, 0), (east, south, 0), (east, north, 0), (west, north, 0)])
    mesh = ground_mesh("Terrain", corners_m, np.array([(0, 1, 2), (0, 2, 3)]), bounds_m)
    facts = {
        "size_m": (east - west, north - south),
        "elevation_m": (place.origin_m[2],) * 2,
        "triangles": 2,
        "georeference": place.to_json(),
        "imagery_m": None,
        "level": True,
    }
    return _install(scene, built_from, mesh, None, facts)


def _build_whole(scene: Scene, settings: TerrainSettings) -> Steps[Object]:
    terrain = yield from run_in_thread("Reading the heights", load_terrain, settings)
    surface = yield from run_in_thread("Making the surface", triangulate, terrain)
    if not len(surface.triangles):
        raise InputError(
            f"{settings.elevation[0]}: has no four neighbouring heights, so with open holes no "
            'ground is left. Set holes = "fill".'
        )
    imagery = yield from run_in_thread("Reading the imagery", _whole_picture, settings, terrain)
    map_m = imagery.bounds_m if imagery else terrain.bounds_m
    mesh = ground_mesh("Terrain", surface.vertices_m, surface.triangles, map_m)
    write_attribute(mesh, "material_index", surface.filled * FILLED_SLOT, "FACE")
    facts = {
        "size_m": terrain.size_m,
        "elevation_m": terrain.elevation_m,
        "triangles": len(surface.triangles),
        "georeference": terrain.georeference.to_json(),
        "imagery_m": imagery.bounds_m.tolist() if imagery else None,
    }
    return _install(scene, caches.digest(settings), mesh, imagery, facts)


def _whole_picture(settings: TerrainSettings, terrain: Terrain) -> Overlay | None:
    picture = ground_picture(settings, terrain.georeference, terrain.bounds_m)
    return picture.whole if picture else None


def _build_streamed(scene: Scene, settings: TerrainSettings) -> Steps[Object]:
    """Builds an object with just two corners, which holds the label and material of all patches."""
    streaming = streaming_settings(scene)
    ground = yield from run_in_thread("Opening the maps", _open_ground, settings, streaming)
    box_m = np.column_stack([ground.bounds_m, ground.heights_m])
    place = ground.provider.georeference
    patches = yield from run_in_thread("Reading the heights", ground.patches, overview(ground))
    yield from run_in_thread("Reading the imagery", ground.pictures, patches)
    ground.provider.warn_of_assumptions()
    facts = {
        "size_m": size_of(ground.outline_m),
        "elevation_m": (ground.heights_m + place.origin_m[2]).tolist(),
        "triangles": 2 * math.prod(count - 1 for count in ground.provider.shape),
        "georeference": place.to_json(),
        "imagery_m": None,
        "streamed": True,
    }
    imagery = ground.imagery.whole if ground.imagery else None
    mesh = caches.generated(new_mesh("Terrain", box_m))
    obj = _install(scene, caches.digest(settings), mesh, imagery, facts)
    show_patches(caches.ensure_collection(scene, caches.SCENERY), obj, ground, patches)
    scene.render.use_lock_interface = True  # or a plain render would race with the viewport
    return obj


def overview(ground: StreamedGround) -> Viewpoint:
    """Returns a view from so high up that it needs only a few coarse patches."""
    eye_m = np.array([0, 0, ground.heights_m[1] + np.ptp(ground.bounds_m, axis=0).max() / 2])
    return Viewpoint.all_round(eye_m, eye_m[None], 0)


def _open_ground(
    settings: TerrainSettings,
    streaming: StreamingSettings,
    store: Store | None = None,
    earthworks: Earthworks | None = None,
) -> StreamedGround:
    providers_in_use.update(settings.provider)
    return StreamedGround(settings, streaming, store or Store(_SMALL_STORE_BYTES), earthworks)


def _install(
    scene: Scene,
    built_from: str,
    mesh: Any,
    imagery: Overlay | None,
    facts: dict[str, Any],
) -> Object:
    obj = terrain_object(scene)
    material = users_material(obj) or ground_material("Terrain", imagery)
    mesh.materials.append(material)
    mesh.materials.append(material)
    if obj:
        earlier, obj.data = obj.data, mesh
        caches.remove_unused([earlier])
        caches.fit_to_unit(scene, obj)
    else:
        obj = caches.add(scene, caches.TERRAIN, "Terrain", mesh)
        obj.sensorscape.label.class_name = TERRAIN_CLASS
    obj.sensorscape.built_from = built_from
    obj.sensorscape.facts = json.dumps(facts)
    caches.remove(caches.find(scene, caches.PATCH))
    caches.move_to_collection(scene, caches.SCENERY)
    return obj


def imagery_by_material(scene: Scene) -> dict[int, tuple[GroundPicture, ...]]:
    """Returns the imagery for rays, by the `session_uid` of the terrain's generated material.

    A streamed ground has none here, because its pictures come with each view's patches.
    """
    obj = terrain_object(scene)
    if not (obj and obj.data.materials and obj.data.materials[0]) or users_material(obj):
        return {}
    return {obj.data.materials[0].session_uid: ground_pictures([draped_imagery(scene)])}


def draped_imagery(scene: Scene) -> Overlay | None:
    """Returns the picture on the terrain, if it is still the one that was built."""
    obj, facts = terrain_object(scene), terrain_facts(scene)
    material = obj and obj.data.materials and obj.data.materials[0]
    if not (facts and facts["imagery_m"] and material and caches.is_generated(material)):
        return None
    for node in material.node_tree.nodes:
        image = node.image if node.type == "TEX_IMAGE" else None
        if image and caches.is_generated(image) and image.packed_file:
            pixels = decode_png(image.packed_file.data).transpose(2, 0, 1)
            return Overlay(pixels, np.array(facts["imagery_m"]))
    return None
