"""Plan a path through a scene or a ROS map, at a safe distance from obstacles."""

import argparse
from pathlib import Path
from typing import Any

from ...sim.base.errors import InputError, PlanError
from ...sim.base.files import check_output_file
from ...sim.space.settings import PlanSettings
from ...stage.files.sources import open_source
from . import BAD_INPUT, Outcome
from .flags import add_setting_flags, given_settings, naming_flags, numbers

_FLAGS = {"cell_m": "cell-size", "max_slope_deg": "max-slope", "sensing_m": "sensing-range"}
_TUM = (".tum", ".txt")
_KEYS_FOR_ROS_MAPS = ("radius_m", "method", "sensing_m", "smooth", "survey", "spacing_m")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", type=Path, help="a .blend file, a scenario or a ROS map's YAML file")
    place: dict[str, Any] = {"type": numbers, "metavar": "X,Y[,Z]", "required": True}
    add("--from", dest="start", help="the start in metres; with Z, a flight is planned", **place)
    add("--to", action="append", help="a goal; may be repeated", **place)
    add("--above-ground", action="store_true", help="measure Z from the ground")
    add("--ground", metavar="OBJECT", help="the object to drive on, if not the terrain")
    add("--picture", type=Path, metavar="FILE.png", help="draw the map and the path")
    add("--save-map", type=Path, metavar="FILE.yaml", help="save a ROS map")
    add("--out", type=Path, metavar="FILE.tum", help="save the trajectory")
    add("--speed", type=float, default=1.0, metavar="M/S", help="the top speed; by default 1")
    add("--acceleration", type=float, default=1.0, metavar="M/S2", help="the limit; by default 1")
    add_setting_flags(parser, PlanSettings, _FLAGS, without=("flies",))


def execute(options: argparse.Namespace) -> Outcome:
    from ...sim.recording.trajectories import write_trajectory
    from ...sim.space.ros_maps import SUFFIXES, write_free_space

    outputs = (options.picture, (".png",)), (options.save_map, SUFFIXES), (options.out, _TUM)
    for path, suffixes in outputs:
        if path:
            check_output_file(path, suffixes)
    if options.save_map and options.save_map.resolve() == options.source.resolve():
        raise InputError(f"{options.save_map}: is the source. Save the map under another name.")
    limits = {"speed_m_s": "speed", "acceleration_m_s2": "acceleration"}
    try:
        with naming_flags(PlanSettings, _FLAGS | limits):
            plan = _plan(options, is_map=options.source.suffix.lower() in SUFFIXES)
            path = plan.trajectory(options.speed, options.acceleration)
    except PlanError as error:
        nearest_m = None if error.nearest_m is None else error.nearest_m.tolist()
        failure = {"error": f"{options.source}: {error}", "nearest_m": nearest_m}
        return Outcome(failure, "", BAD_INPUT)
    if options.picture:
        plan.save_picture(options.picture)
    if options.save_map:
        write_free_space(plan.space, options.save_map)
    if options.out:
        write_trajectory(options.out, path, path.duration_s)
    waypoints_m = plan.waypoints_m.round(9).tolist()
    facts = {
        "length_m": plan.length_m,
        "waypoints_m": waypoints_m,
        "duration_s": path.duration_s,
        "cell_m": plan.space.grid.cell_m,
    }
    lines = [", ".join(f"{axis:.3f}" for axis in place) for place in waypoints_m]
    lines.append(f"{plan.length_m:,.3f} m in {path.duration_s:,.1f} s")
    return Outcome(facts, "\n".join(lines))


def _plan(options: argparse.Namespace, is_map: bool) -> Any:
    from ...sim.space.ros_maps import read_ros_map
    from ...sim.space.scenes.planning import plan_in_scene

    goals_m, values = [options.start, *options.to], given_settings(options, PlanSettings)
    are_finite = all(abs(coordinate) < 1e9 for goal_m in goals_m for coordinate in goal_m)
    if set(map(len, goals_m)) not in ({2}, {3}) or not are_finite:
        raise InputError("--from and --to: give X,Y for all or X,Y,Z for all, with decimal points.")
    settings = PlanSettings(flies=len(options.start) == 3, **values)
    if settings.flies and (is_map or options.save_map):
        raise InputError("A ROS map has no heights. Give X,Y for --from and --to.")
    if is_map:
        for key in values.keys() - _KEYS_FOR_ROS_MAPS:
            raise InputError(f"{key} has no effect on a ROS map. Omit it.")
        values.pop("radius_m", None)
        return read_ros_map(options.source, settings.radius_m).plan(goals_m, **values)
    scene = open_source(options.source)
    scene.sensorscape.ground = options.ground or scene.sensorscape.ground

    from ...stage.scenes.scenes import open_world

    with open_world(scene) as world:
        return plan_in_scene(world, goals_m, settings, options.above_ground)
