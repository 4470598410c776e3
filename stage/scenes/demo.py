"""The demo as a new scene in the open file."""

import bpy
from bpy.types import Scene, Window

from ...sim.base.files import write_whole
from ...sim.base.steps import Steps, run_in_thread
from ...sim.base.user_folders import cache_folder
from ...sim.base.version import VERSION
from ...sim.demo import valley as demo_valley
from ...sim.simulation.scenario import load_scenario
from ..rigs import rigs
from ..terrain.terrain import terrain_object
from ..viewport.views import look_from_behind, show_terrain
from .scenes import apply_scenario, prepare_empty_scene

_VIEW_DISTANCE_M = 110
_KINDS = (
    "scenes", "objects", "collections", "meshes", "materials", "images", "node_groups", "worlds",
    "lights", "cameras", "actions",
)  # fmt: skip


def add_demo_scene(window: Window) -> Steps[Scene]:
    """Its maps and logs go to the user's cache. If it fails or is stopped, nothing of it stays."""
    folder = cache_folder() / f"demo-{VERSION}"
    yield from run_in_thread("Making the maps and the leak", demo_valley.write_inputs, folder)
    write_whole(folder / "scenario.toml", demo_valley.SCENARIO)
    scenario, shown, before = load_scenario(folder / "scenario.toml"), window.scene, _blocks()
    scene = window.scene = bpy.data.scenes.new("Sensorscape Demo")
    try:
        prepare_empty_scene(scene, scenario)
        yield from apply_scenario.steps(scene, scenario)
    except BaseException:
        window.scene = shown
        bpy.data.batch_remove(_blocks() - before)
        raise
    scene.frame_set(scene.frame_start)
    show_terrain([window.screen], terrain_object(scene), frame_it=True)
    look_from_behind(window.screen, rigs.rig_objects(scene)[0], _VIEW_DISTANCE_M)
    return scene


def _blocks() -> set[bpy.types.ID]:
    return {block for kind in _KINDS for block in getattr(bpy.data, kind)}
