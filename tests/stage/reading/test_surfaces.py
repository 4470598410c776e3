"""What materials carry into a snapshot for lidars that have a wavelength."""

import bpy
import pytest

import sensorscape as ss
from sensorscape.stage.data.nodes import new_matte_material

from support import ROOT
from support.blender import cube, snapshot_of

pytestmark = pytest.mark.filterwarnings("ignore:.*has no CRS")


def surfaces_of(scene):
    return {material.name: material.surface for material in snapshot_of(scene).materials[1:]}


@pytest.mark.parametrize("source", ["scenario.toml", "site.blend"])
def test_built_in_materials_have_their_surfaces_also_in_old_files(scene, source):
    load = ss.open_blend if source.endswith(".blend") else ss.build_scene
    scene = load(ROOT / "tests" / "stored" / "0.1" / source)
    cube().data.materials.append(new_matte_material("Pine bark", (0.1, 0.1, 0.1))[0])
    built_in = {"Terrain": "soil", "Shrub bark": "bark", "Shrub leaves": "leaves"}
    assert surfaces_of(scene) == built_in | {"Pine bark": ""}  # the user's, whatever its name

    label = bpy.data.materials["Terrain"].sensorscape
    label.use_surface, label.surface = True, "snow"
    assert surfaces_of(scene)["Terrain"] == "snow"
