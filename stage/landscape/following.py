"""Keeps the scene's own patches and plants around the viewport's eye, or a plain render's camera.

Sensors never see these objects.
"""

import sys
from concurrent.futures import Future
from dataclasses import dataclass

import bpy
import numpy as np
from bpy.types import Depsgraph, Scene

from ...sim.base.errors import InputError, SensorscapeError
from ...sim.geometry.bounds import bounds_of
from ...sim.geometry.views import Viewpoint
from ...sim.landscape.scenery import Landscape, Scenery
from ...sim.settings.tables import paths_in
from ..data import caches, undo
from ..data.units import OPTICAL_FROM_BLENDER_CAMERA, metres_per_unit
from ..terrain.ground_meshes import show_patches
from ..terrain.terrain import (
    is_streamed,
    providers_in_use,
    streaming_settings,
    terrain_object,
    terrain_settings,
)
from ..vegetation.plant_objects import show_plants
from .opening import open_landscape, streamed_objects

_LEAST_MOVE_M = 4.0
_LEAST_MOVE = 0.02  # of the distance to what the view turns around

problems: dict[str, str] = {}  # by the scene's name, for the sidebar


@dataclass
class _Follower:
    sources: object
    landscape: Landscape | None = None
    job: Future[Scenery] | None = None
    places_m: np.ndarray | None = None  # of the eye and the pivot that were last asked for


_follower = _Follower(None)


def follow_viewport(scene: Scene, eye_m: np.ndarray, pivot_m: np.ndarray) -> bool:
    """Asks for the pieces, and shows them in a later call. Tells if it is waiting for some."""
    places_m = np.array([eye_m, pivot_m])
    least_m = max(_LEAST_MOVE_M, _LEAST_MOVE * float(np.linalg.norm(pivot_m - eye_m)))
    _move_focus(scene, eye_m, least_m)
    try:
        if not (landscape := _landscape(scene)):
            return False
        if (job := _follower.job) and job.done():
            _follower.job = None
            _show(scene, landscape, job.result())
        asked_m = _follower.places_m
        if not _follower.job and (asked_m is None or np.abs(places_m - asked_m).max() > least_m):
            view = Viewpoint.all_round(eye_m, places_m, streaming_settings(scene).viewport_reach_m)
            _follower.places_m = places_m
            _follower.job = landscape.store.in_background(lambda: _pictured(landscape, view))
    except SensorscapeError as error:
        problems[scene.name] = str(error)
    return bool(_follower.job)


def follow_render(scene: Scene, depsgraph: Depsgraph) -> None:
    if not scene.camera:
        return
    view = _camera_view(scene, scene.camera.evaluated_get(depsgraph))
    _move_focus(scene, view.eye_m, least_m=0)
    try:
        if landscape := _landscape(scene):
            _follower.places_m = None
            _show(scene, landscape, landscape.scenery("render", view))
    except SensorscapeError as error:
        problems[scene.name] = str(error)
    if scene.name in problems:  # a handler cannot stop the render
        print(f"error: the landscape is incomplete: {problems[scene.name]}", file=sys.stderr)


def forget() -> None:
    """Stops its threads. What is shown stays, and is asked for anew."""
    global _follower
    if _follower.landscape:
        _follower.landscape.close()
    _follower = _Follower(None)
    problems.clear()


def _move_focus(scene: Scene, eye_m: np.ndarray, least_m: float) -> None:
    for focus in caches.find(scene, caches.FOCUS):
        if np.linalg.norm(np.array(focus.location) * metres_per_unit(scene) - eye_m) > least_m:
            focus.location = eye_m / metres_per_unit(scene)


def _landscape(scene: Scene) -> Landscape | None:
    """One that could not be opened is not tried again until something has changed."""
    if not is_streamed(scene):
        return None
    settings = terrain_settings(scene)
    objects = caches.find(scene, caches.TERRAIN, caches.STREAMED, caches.BAKED)
    sources = (
        settings and paths_in(settings),
        streaming_settings(scene),
        [(obj.session_uid, obj.sensorscape.built_from) for obj in objects],
        [obj.data.session_uid for obj in caches.find(scene, caches.TERRAIN)],
        bpy.app.online_access,
    )
    if sources != _follower.sources:
        forget()
        _follower.sources = sources
        if settings and not all(map(_may_run, settings.provider)):
            raise InputError(
                f"{settings.provider[0]}: is not run without your consent. If you trust it, press "
                "Build Terrain, or start Blender with --enable-autoexec."
            )
        _follower.landscape = open_landscape(scene)
    return _follower.landscape


def _may_run(provider: str) -> bool:
    """Merely opening a file must not run the code that it names."""
    is_allowed = bpy.context.preferences.filepaths.use_scripts_auto_execute
    return (
        is_allowed
        or provider in providers_in_use
        or bool({"-y", "--enable-autoexec"} & {*sys.argv})
    )


def _pictured(landscape: Landscape, view: Viewpoint) -> Scenery:
    scenery = landscape.scenery("viewport", view)
    if landscape.ground:
        landscape.ground.pictures(scenery.patches)
    return scenery


def _show(scene: Scene, landscape: Landscape, scenery: Scenery) -> None:
    assert landscape.ground
    undo.note_added_data()
    terrain = terrain_object(scene)
    patches = () if terrain is None or terrain.hide_render else scenery.patches
    show_patches(
        caches.ensure_collection(scene, caches.SCENERY), terrain, landscape.ground, patches
    )
    for obj, plants in zip(streamed_objects(scene), scenery.plants, strict=True):
        show_plants(obj, plants)
    problems.pop(scene.name, None)


def _camera_view(scene: Scene, camera: bpy.types.Object) -> Viewpoint:
    pose = np.array(camera.matrix_world.normalized()) @ OPTICAL_FROM_BLENDER_CAMERA
    pose[:3, 3] *= metres_per_unit(scene)
    far_m = getattr(camera.data, "clip_end", 1000) * metres_per_unit(scene)
    if getattr(camera.data, "type", "") != "PERSP":
        far_m += getattr(camera.data, "ortho_scale", 0) * metres_per_unit(scene)
        return Viewpoint.all_round(pose[:3, 3], pose[None, :3, 3], far_m)
    corners = np.array(camera.data.view_frame(scene=scene)) * (1, -1, -1)
    return Viewpoint.of_camera(pose[None], bounds_of(corners[:, :2] / corners[:, 2:]), far_m)
