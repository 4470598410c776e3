import bpy
import numpy as np
import pytest

import sensorscape as ss
from sensorscape.sim.mesh.distances import distances, triangle_tree
from sensorscape.sim.mesh.textured import have_area
from sensorscape.stage.data.meshes import new_mesh

from support.blender import cube, instancer, key_linearly
from support.commands import facts_of
from support.rasters import write_features, write_raster
from support.sites import site

LAB_GOALS = [(-2.8, -4), (2.5, -3)]


def triangles_of(simulation, without_class=""):
    found = []
    for batch in simulation.world.snapshot(0).batches:
        if batch.slot_classes[0] != simulation.world.classes.get(without_class):
            mesh = batch.mesh.copied_to(batch.world_from_mesh)
            found.append(mesh.vertices_m[mesh.triangles].astype(float))
    corners = np.concatenate(found)
    return corners[have_area(corners)]


def track_of(path, count=3000):
    return path(np.linspace(0, path.duration_s, count))[:, :3, 3]


def driving_clearance(corners, track, radius_m, band_m):
    """The least distance from an upright line that ends a radius within the band."""
    rises = np.linspace(band_m[0] + radius_m, band_m[1] - radius_m, 5)[:, None, None] * (0, 0, 1)
    return distances(triangle_tree(corners), (track + rises).reshape(-1, 3)).min()


def wall_with_door():
    """One sheet, whose long triangles pass over the door at x = 2 to 3."""
    x, z = np.transpose([(-6, 0), (2, 0), (2, 2), (3, 2), (3, 0), (6, 0), (6, 3), (-6, 3)])
    faces = np.array([(0, 1, 2), (0, 2, 7), (2, 6, 7), (2, 3, 6), (3, 5, 6), (3, 4, 5)])
    obj = bpy.data.objects.new("Wall", new_mesh("Wall", np.column_stack([x, 0.0 * x, z]), faces))
    bpy.context.scene.collection.objects.link(obj)
    cube("Floor", (0, 0, -0.1), (12, 10, 0.2))


def test_a_robot_passes_a_door_that_is_wide_and_high_enough(scene):
    wall_with_door()
    goals = [(-4, -3), (-4, 3)]
    with ss.open_simulation() as simulation:
        x, y = simulation.plan(goals, ss.PlanSettings(radius_m=0.42)).waypoints_m.T
        assert 2.42 <= np.interp(0, y, x) <= 2.58
        for too_large in ({"radius_m": 0.51}, {"height_m": 2.1}):
            with pytest.raises(ss.UnreachableError):
                simulation.plan(goals, ss.PlanSettings(**too_large))
        assert simulation.plan(goals, ss.PlanSettings(passable="wa*")).length_m == pytest.approx(6)


@pytest.mark.parametrize("flies", [False, True])
def test_a_closed_mesh_is_solid_unless_it_is_the_room(scene, flies):
    cube("Room", (0, 0, 2), (12, 12, 4))
    cube("Block", (0, 0, 1.5), (4, -3, 3)).rotation_euler.z = 0.3
    with ss.open_simulation() as simulation:
        with pytest.raises(ss.PlanError, match="in an obstacle") as caught:
            simulation.plan([(0.2, 0.1, 1), (5, 5, 1)], settings := ss.PlanSettings(flies=flies))
        start = np.append(caught.value.nearest_m, 1)[:3]
        assert 1.6 < np.linalg.norm(start - (0.2, 0.1, 1)) < 2.1
        assert simulation.plan([start, (5, 5, 1)], settings).length_m < 7


@pytest.mark.parametrize("method", ["astar", "hpa", "tangentbug"])
def test_a_robot_keeps_its_radius_in_the_lab(scene, gaden, method):
    parts = ("walls", "tables", "wardrobes")
    models = [ss.ModelSettings(file=gaden / f"cad/MAPIRlab/MAPIRlab_{n}.stl") for n in parts]
    planning = ss.PlanSettings(radius_m=0.25, height_m=1.2, method=method)
    rig = ss.RigSettings(name="robot", goals_m=LAB_GOALS, planning=planning, speed_m_s=0.5)
    ss.apply_scenario(scene, ss.Scenario(model=models, rig=[rig]))
    with ss.open_simulation() as simulation:
        track, corners = track_of(simulation.rigs["robot"]), triangles_of(simulation)
    assert track[[0, -1], :2] == pytest.approx(np.array(LAB_GOALS))
    assert 0.2499 < driving_clearance(corners, track, 0.25, (0.1, 1.2)) < 0.4


def test_a_robot_passes_under_crowns_but_not_through_trunks_or_up_steep_ground(scene, tmp_path):
    x = np.arange(120.0) / 2 - 30
    heights = 0.1 * x + 5 * np.exp(-(x**2) / 8) * (x[:, None] > -15)  # a ridge, but in the north
    plants = [
        ss.VegetationLayer(name=name, density=0.7, models=[ss.PlantModel(asset=name)])
        for name in ("pine", "grass")
    ]
    terrain = ss.TerrainSettings(
        elevation=write_raster(tmp_path / "a.tif", np.float32(heights), cell=0.5)
    )
    ss.build_scene(ss.Scenario(terrain=terrain, vegetation=plants))
    with ss.open_simulation() as simulation:
        space = simulation.space_map()
        pines = [obj for obj in space if obj.class_name == "pine"]
        assert len(pines) > 50 and all(pine.name >= 2**31 and pine.size_m[0] > 2 for pine in pines)
        assert 0.05 < np.median([len(space.cells_of(pine.name)) for pine in pines]) * 0.05**2 < 1
        plan = simulation.plan([space.nearest_free(place) for place in ((-25, -20), (25, -20))])
        track, corners = track_of(plan.trajectory(1)), triangles_of(simulation, "grass")
        assert np.abs(track[:, 2] - simulation.world.ground_height_m(track[:, :2])).max() < 0.05
        assert any(
            obj.class_name == "pine" for at in track[::99, :2] for obj in space.within(at, 0)
        )
    assert track[:, 1].max() > 15 and driving_clearance(corners, track, 0.3, (0.15, 1)) > 0.299


def test_a_drone_flies_under_and_around_a_power_line(scene, tmp_path):
    line = ("LineString", [(50, -50), (150, -50)], {"power": "line"})
    heights = np.tile(np.arange(20, dtype=np.float32), (10, 1))
    terrain = ss.TerrainSettings(elevation=write_raster(tmp_path / "a.tif", heights, cell=10))
    lines = ss.PowerLineSettings(map=write_features(tmp_path / "a.geojson", line))
    trees = ss.VegetationLayer(name="wood", density=0.1, models=[ss.PlantModel(asset="oak")])
    ss.build_scene(ss.Scenario(terrain=terrain, power_lines=lines, vegetation=[trees]))
    with ss.open_simulation() as simulation:
        tree = triangle_tree(triangles_of(simulation))
        wire = simulation.space_map(ss.PlanSettings(cell_m=1)).nearest(
            (0, 0, 30), lambda obj: obj.class_name == "wire"
        )
        level = wire.position_m[2]
        across = [(0, -15, level), (0, 15, level)]
        past_mast = [(-50, -12, 5), (-50, 12, 5)]
        tracks = [
            track_of(
                simulation.plan(goals, ss.PlanSettings(flies=True, radius_m=2, **more)).trajectory(
                    5, 2
                )
            )
            for goals, more in (
                (across, {}),
                ([(0, -15, 11), (0, 15, 11)], {"max_height_m": 12}),
                (past_mast, {"max_height_m": 15}),
            )
        ]
    assert all(distances(tree, track).min() > 1.999 for track in tracks)
    assert distances(tree, np.linspace(*across, 300)).min() < 2
    assert tracks[1][:, 2].max() <= 12 and np.abs(tracks[2][:, 0] + 50).max() > 3


def test_a_survey_follows_streamed_ground_and_clears_its_trees(scene, tmp_path):
    planning = ss.PlanSettings(flies=True, radius_m=3, survey="lanes", spacing_m=30)
    goals = [(-100, -60, 30), (100, 60, 30)]
    rig = ss.RigSettings(name="drone", goals_m=goals, above_ground=True, planning=planning)
    ss.build_scene(ss.Scenario(**site(tmp_path, streamed=True), rig=[rig]))
    with ss.open_simulation() as simulation:
        track = track_of(simulation.rigs["drone"])
        assert np.abs(track[:, 2] - simulation.world.ground_height_m(track[:, :2]) - 30).max() < 4
        assert np.ptp(track, axis=0)[:2] == pytest.approx((200, 90), abs=4)
        space = simulation.space_map(ss.PlanSettings(bounds_m=(0, 0, 60, 60), cell_m=0.2))
        tree = space.nearest((30, 30), lambda obj: obj.is_obstacle)
        assert tree.class_name == "trees" and len(space.cells_of(tree.name))


def test_the_map_follows_the_scene_and_cannot_be_told_otherwise(scene, tmp_path):
    cube("Floor", (0, 0, -0.1), (20, 20, 0.2))
    cart, crate = cube("Cart", size=(2, 1, 1)), cube("Crate", (0, 5, 0.5))
    key_linearly(cart, "location", {1: (-4, 0, 0.5), 49: (4, 0, 0.5)})
    instancer("Posts", cube("Post", (0, -8, 0), 0.4), [(x, -5, 0.2) for x in range(4)])
    ss.apply_scenario(
        scene,
        ss.Scenario(
            duration_s=2, rig=[ss.RigSettings(name="dog", waypoints_m=[(0, 2, 0), (9, 2, 0)])]
        ),
    )
    with ss.open_simulation() as simulation:
        space = simulation.space_map()
        history = ss.SpaceHistory(space)
        for time_s in (0, 1, 2):
            history.insert(time_s, space.at(time_s))
        assert len(space) == 9 and not space.is_legal((-4, 0)) and space.is_legal((0, 0))
        assert space["Cart"].size_m == pytest.approx((2, 1, 1))
        assert len(space.cells_of("Crate")) == 400
        simulation.step(1)
        assert space.is_legal((-4, 0)) and not space.is_legal((0, 0))
        assert space["dog"].position_m == pytest.approx((5, 2, 0))
        crate.location.x, crate.rotation_euler.z = 6, 0.5
        assert space.is_legal((0, 5)) and space["Crate"].yaw_deg == pytest.approx(28.648, abs=0.01)
        bpy.data.objects.remove(crate)
        assert "Crate" not in space and space.is_legal((6, 5))
        with pytest.raises(ss.InputError, match="follows its scene"):
            space.remove("Cart")
    ss.save_space_history(history, tmp_path / "a.npz")
    loaded = ss.load_space_history(tmp_path / "a.npz")
    assert [timed.map.is_legal((4, 0)) for timed in loaded] == [True, True, False]
    assert "above" in loaded[1].relations("Crate", "Floor")


def test_the_sidebar_plans_and_the_rig_follows_its_edited_curve(scene, tmp_path):
    wall_with_door()
    body, operators = cube("Body", (-4, -3, 0.3), 0.5), bpy.ops.sensorscape
    operators.add_rig(use_active=True)
    for place in ((-4, -3, 7), (-4, 3, 7)):
        scene.cursor.location = place
        operators.add_goal()
    scene.sensorscape.duration_s = 20
    operators.plan_path()
    scene.frame_set(20 * 24)
    assert body.matrix_world.translation[:] == pytest.approx((-4, 3, 0.25), abs=1e-4)
    operators.export_ros_map(filepath=str(tmp_path / "map"))
    assert ss.read_ros_map(tmp_path / "map.yaml", 0.3).plan([(-4, -3), (-4, 3)]).length_m > 14

    operators.edit_plan()
    points = bpy.context.object.data.splines[0].points
    points[-1].co.y = 4
    ss.save_blend(tmp_path / "a.blend")
    with ss.open_simulation() as simulation:
        assert track_of(simulation.rigs["rig"])[-1] == pytest.approx((-4, 4, 0.25), abs=1e-5)
    points[-1].co.y = -4
    with pytest.warns(ss.SensorscapeWarning, match="within 0.3 m"), ss.open_simulation():
        pass
    facts = facts_of("plan", tmp_path / "a.blend", "--from=-4,-3", "--to=-4,3", "--radius", 0.2)
    assert facts["length_m"] == pytest.approx(2 * np.hypot(6.2, 2.9) + 0.3, abs=0.3)


def test_a_scenario_plans_in_a_scene_of_the_users_and_warns_of_a_hole(scene, tmp_path):
    for x in (-4, 4):
        cube("Slab", (x, 0, -0.1), (6, 6, 0.2))
    ss.save_blend(tmp_path / "slabs.blend")
    rig = 'name = "robot"\ngoals_m = [[-5, 0], [5, 0]]\nimu = [{ name = "imu", rate_hz = 10 }]'
    (tmp_path / "a.toml").write_text(f'scene = "slabs.blend"\n[[rig]]\n{rig}')
    facts = facts_of("run", tmp_path / "a.toml", "--out", tmp_path / "out")
    assert facts["samples_written"] == 10 and "no floor at (-0.9" in facts["warnings"][-1]
