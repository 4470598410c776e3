"""Compares scattering a million plants on hills with Geometry Nodes' Poisson-disk distribution."""

import numpy as np
from measuring import Figures, medians, times_in_turn

import sensorscape
from sensorscape.sim.backends.ground import Ground
from sensorscape.sim.maps.overlay import Overlay
from sensorscape.sim.rays import Batch, Mesh, Snapshot
from sensorscape.sim.terrain.height_field import HeightField
from sensorscape.sim.vegetation.scatter import scatter

_SIDE_M, _NODES, _MAP_CELLS = 4000, 401, 1000
_FOOTPRINT_M = 3.0
_DISTANCE_M, _DENSITY = 2.0, 0.0935  # which give Geometry Nodes as many points


def measure(seed: int) -> Figures:
    import bpy

    from sensorscape.stage.data.meshes import new_mesh
    from sensorscape.stage.data.nodes import add_node, new_geometry_tree

    x, y = np.meshgrid(*[np.linspace(-_SIDE_M / 2, _SIDE_M / 2, _NODES)] * 2)
    cells = np.arange(x.size).reshape(x.shape)[:-1, :-1].reshape(-1, 1)
    corners = np.array([0, 1, _NODES + 1, 0, _NODES + 1, _NODES])
    hills = Mesh.of(np.dstack([x, y, 20 * np.sin(x / 300) * np.cos(y / 200)]), cells + corners)
    ground = Ground(Snapshot((Batch(hills, np.eye(4, dtype="f4")[None, :3], np.ones(1, "u4")),)))
    heights = HeightField(hills.vertices_m.reshape(_NODES, _NODES, 3))
    bounds_m = ground.bounds_m[:, :2]
    chances = np.random.default_rng(seed).uniform(0.125, 1, (1, _MAP_CELLS, _MAP_CELLS))
    maps = [Overlay(chances.astype(np.float32), bounds_m)]
    model = sensorscape.PlantModel(asset="pine", footprint_m=_FOOTPRINT_M)
    layers = [sensorscape.VegetationLayer(name="forest", models=(model,))]

    scene = sensorscape.build_scene(sensorscape.Scenario())
    obj = bpy.data.objects.new("Hills", new_mesh("Hills", hills.vertices_m, hills.triangles))
    scene.collection.objects.link(obj)
    tree, faces = new_geometry_tree("Poisson")
    inputs = {"Mesh": faces, "Distance Min": _DISTANCE_M, "Density Max": _DENSITY, "Seed": seed}
    points = add_node(
        tree, "GeometryNodeDistributePointsOnFaces", inputs, distribute_method="POISSON"
    )
    add_node(tree, "NodeGroupOutput", {0: points.outputs[0]})
    obj.modifiers.new("Poisson", "NODES").node_group = tree

    def ours() -> int:
        return len(scatter(layers, maps, bounds_m, heights.height_m, seed)[0])

    def by_rays() -> int:
        return len(scatter(layers, maps, bounds_m, ground.height_m, seed)[0])

    def theirs() -> int:
        obj.update_tag()
        geometry = obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).evaluated_geometry()
        return len(geometry.pointcloud.points)

    ours_s, by_rays_s, theirs_s = times_in_turn(ours, by_rays, theirs, rounds=3)
    return medians(
        {
            "Million plants": ours() / 1e6,
            "Million points of Geometry Nodes": theirs() / 1e6,
            "Seconds to scatter": ours_s,
            "  times faster than Geometry Nodes": theirs_s / ours_s,
            "  the same, with heights from rays on a mesh": theirs_s / by_rays_s,
        }
    )
