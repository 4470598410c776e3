"""Turning the open scene into one of its variations."""

from typing import Any

import numpy as np
from bpy.types import Scene

from ...sim.base.errors import InputError, suggest, warn
from ...sim.simulation.scenario import Scenario
from ..data import property_groups
from ..daylight.daylight import add_daylight, sun_in_scene_deg
from ..rigs import rigs
from ..vegetation.vegetation import scatter_plants

_OF_THE_SKY = {"sun_azimuth_deg", "sun_elevation_deg", "cloud_cover"}


def vary(scene: Scene, scenario: Scenario, values: dict[str, Any]) -> None:
    """`scenario` is the scene's own, and `values` are drawn from its variations."""
    group = scene.sensorscape
    group.seed, group.variations.count = values["seed"], 0
    if values.keys() & _OF_THE_SKY:
        azimuth_deg, elevation_deg = sun_in_scene_deg(scene)
        group.sun_deg = (
            values.get("sun_azimuth_deg", azimuth_deg),
            values.get("sun_elevation_deg", elevation_deg),
        )
        group.use_sun_deg, group.cloud_cover = True, values.get("cloud_cover", group.cloud_cover)
        add_daylight(scene)
        for name in (s.name for rig in scenario.rig for s in rig.sensors if s.ignores_daylight):
            warn(f"The camera '{name}' uses the renderer preview, whose sun is fixed.")
    for layer in group.vegetation:
        layer.density = min(layer.density * values.get("density", 1), 1)
    if group.vegetation:
        scatter_plants(scene)

    groups = {rigs.name_of(own): own.sensorscape.rig for own in rigs.rig_objects(scene)}
    for name in values.get("paths", {}).keys() - groups.keys():
        raise InputError(f"variations.path: there is no rig '{name}'. {suggest(name, groups)}")
    for rig in scenario.rig:
        key = "goals_m" if rig.goals_m else "waypoints_m"
        choices = [own.waypoints_m for own in scenario.variations.path if own.rig == rig.name]
        points_m = choices[values["paths"][rig.name]] if choices else getattr(rig, key)
        shifted_m = np.reshape(points_m, (-1, 3)) + values.get("shift_m", 0)
        property_groups.write_value(
            groups[rig.name], groups[rig.name].entries[key], shifted_m.tolist()
        )
