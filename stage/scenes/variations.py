"""Turning the open scene into one of its variations."""

from typing import Any

import numpy as np
from bpy.types import Scene

from ...sim.base.errors import InputError, suggest, warn
from ...sim.simulation.scenario import Scenario
from ...sim.simulation.variations import WEATHER_RANGES
from ..data import property_groups
from ..daylight.daylight import add_daylight, sun_in_scene_deg
from ..rigs import rigs
from ..vegetation.vegetation import scatter_plants

_SKY_KEYS = {"sun_azimuth_deg", "sun_elevation_deg", "cloud_cover"}


def vary(scene: Scene, scenario: Scenario, values: dict[str, Any]) -> None:
    """Changes a scene to one variation. `values` were drawn from its `scenario.variations`."""
    group = scene.sensorscape
    group.seed, group.variations.count = values["seed"], 0
    if values.keys() & _SKY_KEYS:
        azimuth_deg, elevation_deg = sun_in_scene_deg(scene)
        group.sun_deg[0] = values.get("sun_azimuth_deg", azimuth_deg)
        group.sun_deg[1] = values.get("sun_elevation_deg", elevation_deg)
        group.use_sun_deg, group.cloud_cover = True, values.get("cloud_cover", group.cloud_cover)
        add_daylight(scene)
        for name in (s.name for rig in scenario.rig for s in rig.sensors if s.ignores_daylight):
            warn(f"The camera '{name}' uses the renderer preview, whose sun is fixed.")
    for key in values.keys() & WEATHER_RANGES:
        property_groups.write_value(group.weather, group.weather.entries[key], values[key])
    for layer in group.vegetation:
        layer.density = min(layer.density * values.get("density", 1), 1)
    if group.vegetation:
        scatter_plants(scene)

    groups = {rigs.name_of(obj): obj.sensorscape.rig for obj in rigs.rig_objects(scene)}
    for name in values.get("paths", {}).keys() - groups.keys():
        raise InputError(f"variations.path: there is no rig '{name}'. {suggest(name, groups)}")
    for rig in scenario.rig:
        stored, key = groups[rig.name], "goals_m" if rig.goals_m else "waypoints_m"
        choices = [path.waypoints_m for path in scenario.variations.path if path.rig == rig.name]
        points_m = choices[values["paths"][rig.name]] if choices else getattr(rig, key)
        shifted_m = np.reshape(points_m, (-1, 3)) + values.get("shift_m", 0)
        property_groups.write_value(stored, stored.entries[key], shifted_m.tolist())
