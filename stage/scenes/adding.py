"""A scenario as a new scene in the open file."""

import bpy
from bpy.types import Scene, Window

from ...sim.base.steps import Steps
from ...sim.simulation.scenario import Scenario
from ..data.undo import rollback_on_error
from ..terrain.terrain import terrain_object
from ..viewport.views import show_terrain
from .scenes import apply_scenario, prepare_empty_scene

_CANOPY_M = 30.0  # or the view of a small plot would start among its trees


def add_scene(window: Window, name: str, scenario: Scenario) -> Steps[Scene]:
    """Builds a scenario that has a terrain, and shows it. A failure leaves nothing."""
    shown = window.scene
    with rollback_on_error():
        scene = window.scene = bpy.data.scenes.new(name)
        try:
            prepare_empty_scene(scene, scenario)
            yield from apply_scenario.steps(scene, scenario)
        except BaseException:
            window.scene = shown
            raise
    scene.frame_set(scene.frame_start)
    show_terrain([window.screen], terrain_object(scene), frame_it=True, canopy_m=_CANOPY_M)
    return scene
