import bpy
import numpy as np
import pytest

import sensorscape as ss
from sensorscape.stage.data.meshes import new_mesh, read_attribute

from support.blender import cube, snapshot_of
from support.cfd import box, room


def add(name, corners):
    points, triangles = np.unique(corners.reshape(-1, 3), axis=0, return_inverse=True)
    obj = bpy.data.objects.new(name, new_mesh(name, points, triangles.reshape(-1, 3)))
    bpy.context.scene.collection.objects.link(obj)
    return obj


def fingerprint(objects):
    return [
        (
            t.name,
            t.hide_render,
            np.array(t.matrix_world).tolist(),
            read_attribute(t.data, "position").tolist(),
        )
        for t in objects
    ]


def test_the_sidebar_leads_from_faults_to_a_leak_and_changes_no_object(scene, tmp_path):
    objects = [add(name, corners) for name, corners in room().items()]
    before, group = fingerprint(objects), scene.sensorscape.cfd
    bpy.ops.sensorscape.inspect_mesh()
    assert len(bpy.data.objects["Open edges"].data.edges) == 8
    scene.cursor.location, group.domain, group.output = (1, 1, 1), "indoors", str(tmp_path / "cfd")
    bpy.ops.sensorscape.seed_at_cursor()
    bpy.ops.sensorscape.repair_mesh()
    assert [material.name for material in bpy.context.object.data.materials] == [
        "CFD wall",
        "CFD outlet",
        "CFD inlet",
    ]
    group.inlets = ""
    with pytest.raises(RuntimeError, match="Export the air"):
        bpy.ops.sensorscape.use_cfd_wind()
    bpy.ops.sensorscape.export_cfd()
    bpy.ops.sensorscape.use_cfd_wind()
    assert scene.sensorscape.leak.occupancy[0].path.startswith(group.output)
    assert fingerprint(objects) == before and len(snapshot_of(scene).batches) == len(objects)


def test_leaking_air_leaves_its_path_in_the_scene(scene):
    add("Room", box((4, 4, 4))[2:, ::-1])
    scene.sensorscape.cfd.domain = "indoors"
    bpy.ops.sensorscape.seed_at_cursor()
    with pytest.raises(RuntimeError, match="leaks out"):
        bpy.ops.sensorscape.repair_mesh()
    assert read_attribute(bpy.data.objects["Leak path"].data, "position")[:, 2].max() > 2


def test_instances_count_in_metres_and_plants_are_foliage(scene):
    cube("Yard", at=(0, 0, -0.5), size=(12, 12, 1))
    layer = ss.VegetationLayer(name="wood", models=[ss.PlantModel(asset="shrub", footprint_m=6)])
    ss.apply_scenario(scene, ss.Scenario(ground="Yard", vegetation=[layer]))
    crate = add("Crate", box((2, 2, 2)))
    crate.parent = corners = add("Corners", box((0, 0, 0), (3, 3, 0.5))[:1] + np.diag([-6, -6, 0]))
    corners.instance_type, corners.show_instancer_for_render = "VERTS", False
    done = ss.repair_models(scene, ss.CfdSettings(cell_m=0.2))
    assert done.volume_m3 == pytest.approx(144 + 3 * 6, rel=0.002) and len(done.foliage_m) >= 4


def test_a_gltf_file_is_read_without_a_trace_in_the_open_file(scene, tmp_path):
    cube("Crate", size=(1, 2, 3))
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "a.glb"))
    assert ss.repair_models(tmp_path / "a.glb", ss.CfdSettings()).volume_m3 == pytest.approx(6)
    assert len(bpy.data.objects) == len(bpy.data.scenes) == 1
