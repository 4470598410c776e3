"""The demo as a new scene in the open file."""

from bpy.types import Scene, Window

from ...sim.base.files import write_whole
from ...sim.base.steps import Steps, run_in_thread
from ...sim.base.user_folders import cache_folder
from ...sim.base.version import VERSION
from ...sim.demo import valley as demo_valley
from ...sim.simulation.scenario import load_scenario
from ..rigs import rigs
from ..viewport.views import look_from_behind
from .adding import add_scene

_VIEW_DISTANCE_M = 110


def add_demo_scene(window: Window) -> Steps[Scene]:
    """Adds the demo, with its maps and logs in the user's cache. A failure leaves nothing."""
    folder = cache_folder() / f"demo-{VERSION}"
    yield from run_in_thread("Making the maps and the leak", demo_valley.write_inputs, folder)
    write_whole(folder / "scenario.toml", demo_valley.SCENARIO)
    scenario = load_scenario(folder / "scenario.toml")
    scene = yield from add_scene(window, "Sensorscape Demo", scenario)
    look_from_behind(window.screen, rigs.rig_objects(scene)[0], _VIEW_DISTANCE_M)
    return scene
