"""The demo as a new scene in the open file."""

import bpy
from bpy.types import Scene, Window

from ...sim.base.files import write_whole
from ...sim.base.steps import Steps, run_in_thread
from ...sim.base.user_folders import cache_folder
from ...sim.base.version import VERSION
from ...sim.demo import valley as demo_valley
from ...sim.simulation.scenario import load_scenario
from ..data.undo import rollback_on_error
from ..rigs import rigs
from ..terrain.terrain import terrain_object
from ..viewport.views import look_from_behind, show_terrain
from .scenes import apply_scenario, prepare_empty_scene

_VIEW_DISTANCE_M = 110


def add_demo_scene(window: Window) -> Steps[Scene]:
    """Adds the demo, with its maps and logs in the user's cache. A failure leaves nothing."""
    folder = cache_folder() / f"demo-{VERSION}"
    yield from run_in_thread("Making the maps and the leak", demo_valley.write_inputs, folder)
    write_whole(folder / "scenario.toml", demo_valley.SCENARIO)
    scenario, shown = load_scenario(folder / "scenario.toml"), window.scene
    with rollback_on_error():
        scene = window.scene = bpy.data.scenes.new("Sensorscape Demo")
        try:
            prepare_empty_scene(scene, scenario)
            yield from apply_scenario.steps(scene, scenario)
        except BaseException:
            window.scene = shown
            raise
    scene.frame_set(scene.frame_start)
    show_terrain([window.screen], terrain_object(scene), frame_it=True)
    look_from_behind(window.screen, rigs.rig_objects(scene)[0], _VIEW_DISTANCE_M)
    return scene
