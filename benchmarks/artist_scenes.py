"""Saves scenes of the kinds that artists build: many separate objects, some of which move."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from reference_forest import SENSOR_M, Forest

import sensorscape

SWEEPS = 100
_LAST_FRAME = 250


class Town(NamedTuple):
    """Houses of 960 triangles, one on each 60 m², around a clear square."""

    houses: int
    layout: str = "separate"  # or "linked" for duplicates of one mesh, or "joined" for one mesh
    cars: int = 0
    walkers: int = 0


def save_town(path: Path, town: Town) -> None:
    import bpy

    scene, random = _scene_with_lidar((0, 0, 2)), np.random.default_rng(1)
    radius_m = np.sqrt(60 * town.houses) / 2
    bpy.ops.mesh.primitive_plane_add(size=4 * radius_m)
    bpy.ops.mesh.primitive_uv_sphere_add(location=(0, 0, -50))
    shape = bpy.context.object.data
    places_m = _ring(random, town.houses, 12, radius_m)
    sizes = random.uniform((0.5, 0.5, 1), (2, 2, 5), (town.houses, 3))
    _add_movers(scene, shape, random, town.cars, town.walkers)
    if town.layout == "joined":
        _add(scene, _joined(shape, places_m, sizes), (0, 0, 0))
    else:
        paints = [shape.copy() for _ in range(100)]
        for mesh in paints:
            mesh.materials.append(bpy.data.materials.new("Paint"))
        for number, (place_m, size) in enumerate(zip(places_m, sizes, strict=True)):
            if town.layout == "linked":
                _add(scene, paints[0], place_m).scale = size
            else:
                (mesh := paints[number % len(paints)].copy()).transform(np.diag([*size, 1]))
                _add(scene, mesh, place_m)
    _save(path)


def save_forest(path: Path, cars: int = 0, walkers: int = 0) -> None:
    """Saves the reference forest as 2,500 linked duplicates."""
    import bpy

    from sensorscape.stage.data.meshes import new_mesh

    scene, forest = _scene_with_lidar(SENSOR_M), Forest.of(2500)
    bpy.ops.mesh.primitive_uv_sphere_add(location=(0, 0, -50))
    _add_movers(scene, bpy.context.object.data, np.random.default_rng(1), cars, walkers)
    _add(scene, new_mesh("Ground", forest.ground.vertices_m, forest.ground.triangles), (0, 0, 0))
    crown = new_mesh("Crown", forest.crown.vertices_m, forest.crown.triangles)
    for place_m in forest.places_m:
        _add(scene, crown, place_m)
    _save(path)


def save_model(path: Path, model: Path) -> None:
    """Saves a model with the lidar 1.5 m above its origin."""
    sensorscape.import_model(model, _scene_with_lidar((0, 0, 1.5)))
    _save(path)


def _scene_with_lidar(place_m: tuple[float, float, float]) -> Any:
    lidar = sensorscape.LidarSettings(name="top", model="os1_128")
    rig = sensorscape.RigSettings(name="rig", waypoints_m=(place_m,), lidar=(lidar,))
    scenario = sensorscape.Scenario(duration_s=SWEEPS / 10, backend="embree", rig=(rig,))
    return sensorscape.build_scene(scenario)


def _add_movers(
    scene: Any, shape: Any, random: np.random.Generator, cars: int, walkers: int
) -> None:
    """Cars drive at 8 m/s, and each walker is bent by an armature of its own."""
    import bpy

    for place_m in _ring(random, cars, 6, 60):
        _key(_add(scene, shape, place_m), "location", place_m, place_m + np.array([83, 0, 0]))
    for place_m in _ring(random, walkers, 4, 30):
        skeleton = _add(scene, bpy.data.armatures.new("Skeleton"), place_m)
        bpy.context.view_layer.objects.active = skeleton
        bpy.ops.object.mode_set(mode="EDIT")
        skeleton.data.edit_bones.new("Spine").tail = (0, 0, 1)
        bpy.ops.object.mode_set(mode="OBJECT")
        _key(skeleton.pose.bones[0], "rotation_quaternion", (1, 0, 0, 0), (0.2, 0.98, 0, 0))
        body = _add(scene, shape.copy(), (0, 0, 0))
        upper = [vertex.index for vertex in shape.vertices if vertex.co.z > 0]
        body.vertex_groups.new(name="Spine").add(upper, 1, "REPLACE")
        body.parent = body.modifiers.new("Armature", "ARMATURE").object = skeleton


def _ring(random: np.random.Generator, count: int, inner_m: float, outer_m: float) -> np.ndarray:
    turns = np.exp(2j * np.pi * random.random(count))
    places = np.sqrt(random.uniform(inner_m**2, outer_m**2, count)) * turns
    return np.column_stack([places.real, places.imag, np.ones(count)])


def _joined(shape: Any, places_m: np.ndarray, sizes: np.ndarray) -> Any:
    from sensorscape.stage.data.meshes import new_mesh, read_mesh

    house = read_mesh(shape)
    assert house
    whole = house.copied_to(np.dstack([sizes[:, None] * np.eye(3), places_m]).astype(np.float32))
    return new_mesh("Town", whole.vertices_m, whole.triangles)


def _add(scene: Any, data: Any, place_m: Any) -> Any:
    import bpy

    obj = bpy.data.objects.new(data.name, data)
    obj.location = place_m
    scene.collection.objects.link(obj)
    return obj


def _key(owner: Any, path: str, first: Any, last: Any) -> None:
    for frame, value in ((1, first), (_LAST_FRAME, last)):
        setattr(owner, path, value)
        owner.keyframe_insert(path, frame=frame)


def _save(path: Path) -> None:
    import bpy

    bpy.ops.wm.save_as_mainfile(filepath=str(path), compress=False)
