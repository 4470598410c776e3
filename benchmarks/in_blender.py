"""Times whole sensors in the reference forest, against Blender's ray_cast and Cycles."""

import itertools

import numpy as np
from measuring import Figures, medians, times_in_turn
from reference_forest import MAX_RANGE_M, SENSOR_M, Forest, sweep_rays

import sensorscape
from sensorscape.sim.geometry.poses import TimedPoses, pose

_RAYS_FOR_RAY_CAST = 100


def measure(seed: int) -> Figures:
    import bpy

    sensors = {
        "lidar": [
            sensorscape.LidarSettings(name="lidar", model="os1_128"),
            sensorscape.LidarSettings(name="vlp16"),
        ],
        "camera": [
            sensorscape.CameraSettings(
                name="truth", passes=("depth", "normal", "instance", "semantic")
            ),
            sensorscape.CameraSettings(name="cycles", passes=("color",), samples=1, denoise=False),
        ],
    }
    rig = sensorscape.RigSettings(name="rig", waypoints_m=(SENSOR_M, (50, 0, 8)), **sensors)
    scene = sensorscape.build_scene(sensorscape.Scenario(duration_s=5, rig=(rig,)))
    scene.cycles.max_bounces = 0  # ground truth needs no more
    plant(Forest.of(2500, seed))

    with sensorscape.open_simulation(scene, backend="embree") as simulation:
        lidar, backend = simulation["rig/lidar"], simulation.surroundings.backend
        truth, cycles = simulation["rig/truth"], simulation["rig/cycles"]
        frames, renders = itertools.count(), itertools.count()
        truth_s, cycles_s = times_in_turn(
            lambda: truth.sample(next(frames)), lambda: cycles.sample(next(renders)), rounds=4
        )

        firings = lidar.firings(0)
        track = TimedPoses(firings.times_s, lidar.motion(firings.times_s))
        limits_m = lidar.model.min_range_m, lidar.model.max_range_m
        whole_s, bare_s = times_in_turn(
            lambda: lidar.sample(0),
            lambda: backend.trace(firings.rays, track, *limits_m),
        )

        sweeps = itertools.count()
        (vlp16_s,) = times_in_turn(lambda: simulation["rig/vlp16"].sample(next(sweeps)))

        rays, still = sweep_rays(), TimedPoses.single(pose(SENSOR_M))
        some = np.random.default_rng(seed).choice(rays.directions, _RAYS_FOR_RAY_CAST).tolist()
        graph = bpy.context.evaluated_depsgraph_get()
        ours_s, theirs_s = times_in_turn(
            lambda: backend.trace(rays, still, 0, MAX_RANGE_M),
            lambda: [scene.ray_cast(graph, SENSOR_M, ray, distance=MAX_RANGE_M) for ray in some],
            rounds=3,
        )
    return medians(
        {
            "Rays/s over scene.ray_cast's": len(rays) / ours_s / (len(some) / theirs_s),
            "A whole os1_128 sweep in ms": 1000 * whole_s,
            "  over its bare trace": whole_s / bare_s,
            "A vlp16 at 10 Hz, times real time": 0.1 / vlp16_s,
            "640x480 ground truth in ms": 1000 * truth_s,
            "  times faster than one-sample Cycles": cycles_s / truth_s,
        }
    )


def plant(forest: Forest) -> None:
    """Adds the forest to the open scene, as Geometry Nodes instances."""
    import bpy

    from sensorscape.stage.data.meshes import new_mesh
    from sensorscape.stage.data.nodes import add_node, new_geometry_tree

    ground, crown, places = (
        bpy.data.objects.new(name, new_mesh(name, *arrays))
        for name, arrays in {
            "Ground": (forest.ground.vertices_m, forest.ground.triangles),
            "Crown": (forest.crown.vertices_m, forest.crown.triangles),
            "Places": (forest.places_m, None),
        }.items()
    )
    tree, points = new_geometry_tree("Forest")
    info = add_node(tree, "GeometryNodeObjectInfo", {"Object": crown, "As Instance": True})
    inputs = {"Points": points, "Instance": info.outputs["Geometry"]}
    trees = add_node(tree, "GeometryNodeInstanceOnPoints", inputs)
    add_node(tree, "NodeGroupOutput", {0: trees.outputs[0]})
    places.modifiers.new("Forest", "NODES").node_group = tree
    for obj in (ground, places):
        bpy.context.scene.collection.objects.link(obj)
