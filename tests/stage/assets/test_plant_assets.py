import bpy
import numpy as np
import pytest

import sensorscape as ss
from sensorscape.sim.vegetation.trees import BUILT_IN, VARIANTS

from support.blender import collection_of, cube, snapshot_of


def plant(scene, **model):
    cube("Yard", at=(0, 0, -0.5), size=(40, 40, 1))
    layer = ss.VegetationLayer(name="wood", models=[ss.PlantModel(scale_variation=0, **model)])
    ss.apply_scenario(scene, ss.Scenario(ground="Yard", vegetation=[layer]))
    return [batch for batch in snapshot_of(scene).batches if batch.instance_ids[0] >= 2**31]


@pytest.mark.parametrize(
    ("species", "height_m"),
    [("pine", 14), ("birch", 12), ("spruce", 18), ("oak", 14), ("shrub", 1.5), ("grass", 0.5)],
)
def test_a_species_has_its_height_its_variants_and_its_classes(scene, species, height_m):
    batches = plant(scene, asset=species)
    assert species in BUILT_IN and len({batch.mesh for batch in batches}) == VARIANTS
    assert len(np.unique(np.concatenate([batch.instance_ids for batch in batches]))) == 100
    with ss.open_simulation() as simulation:
        classes = simulation.world.classes
    for batch in batches:
        heights_m = batch.mesh.vertices_m[:, 2]
        assert heights_m.min() < 0 and heights_m.max() == pytest.approx(height_m, rel=0.25)
        assert batch.mesh.cutouts and len(batch.instance_ids) > 20
        assert batch.slot_classes.tolist() == [
            classes["wood" if species == "grass" else "trunk"],
            classes["wood"],
        ]


def test_a_trunk_can_share_its_plants_class(scene):
    assert (
        len({c for batch in plant(scene, asset="pine", trunk_class="") for c in batch.slot_classes})
        == 1
    )


@pytest.mark.parametrize(
    ("file", "name"), [("bush.blend", "Stem"), ("bush.blend", "Bush"), ("bush.glb", "any")]
)
def test_an_asset_comes_from_a_file_and_outlives_it(scene, tmp_path, file, name):
    stem, crown = cube("Stem", size=1), cube("Crown", at=(0, 0, 2), size=2)
    crown.parent = stem
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "bush.glb"))
    collection_of("Bush", stem, crown).use_fake_user = True
    cube("Stranger", size=9)
    ss.save_blend(tmp_path / "bush.blend")

    scene = ss.build_scene(ss.Scenario())
    batches = plant(scene, asset=name, file=tmp_path / file)
    assert sum(len(batch.instance_ids) for batch in batches) == 200
    count = len(bpy.data.objects)
    bpy.ops.sensorscape.scatter_plants()
    assert len(bpy.data.objects) == count and len(scene.objects) == 3
    ss.save_blend(tmp_path / "site.blend")
    (tmp_path / file).unlink()
    assert snapshot_of(ss.open_blend(tmp_path / "site.blend")).bounds_m()[1, 2] == pytest.approx(
        3, abs=1e-4
    )


@pytest.mark.parametrize("file", ["bush.blend", "bush.glb"])
def test_a_damaged_asset_file_is_named(scene, tmp_path, file):
    (tmp_path / file).write_bytes(b"nothing of the kind")
    with pytest.raises(ss.InputError, match=f"{file}: cannot be loaded"):
        plant(scene, asset="Bush", file=tmp_path / file)
