import re
import unicodedata

import pytest

import sensorscape as ss
from sensorscape.sim.mesh.stl import read_solids
from sensorscape.sim.mesh.text_formats import ascii_stl
from sensorscape.sim.mesh.textured import areas_of

from support.cfd import box, repaired

DUCT = box((3, 1, 2), (1.5, 0.5, 1))[:, ::-1]
INSIDE = {"domain": "indoors", "seed_m": (1.5, 0.5, 1), "cell_m": 0.1}


def duct_file(folder):
    sides = {"inlet": DUCT[6:8], "Outlet 1": DUCT[4:6], "floor": DUCT[2:4], "walls": DUCT[:2]}
    (path := folder / "duct.stl").write_text(ascii_stl(sides) + ascii_stl({"walls": DUCT[8:]}))
    return path


def areas_by_patch(repair):
    return {name: areas_of(corners).sum() for name, corners in repair.surface.groups().items()}


def test_the_solids_of_an_stl_file_become_patches_from_the_file_and_from_a_scene(scene, tmp_path):
    path, settings = duct_file(tmp_path), ss.CfdSettings(walls="floor", **INSIDE)
    ss.import_model(path, scene)
    for models in (path, scene):
        areas_m2 = areas_by_patch(ss.repair_models(models, settings))
        assert areas_m2 == pytest.approx({"inlet": 2, "Outlet_1": 2, "floor": 3, "walls": 15}, 0.02)


def test_a_solid_that_gets_no_patch_is_reported(tmp_path):
    with pytest.warns(ss.SensorscapeWarning, match="into the patch 'walls': 'floor'. To"):
        ss.repair_models(duct_file(tmp_path), ss.CfdSettings(**INSIDE))


def test_a_lone_solid_names_a_patch_unless_its_file_does(tmp_path):
    files = {
        "a": {"inlet": DUCT[6:8]},
        "b": {"CAD": DUCT[4:6]},
        "c": {"CAD": DUCT[:4], "": DUCT[8:]},
    }
    for name, solids in files.items():
        (tmp_path / f"{name}.stl").write_text(ascii_stl(solids))
    settings = ss.CfdSettings(outlets="b", walls="*", **INSIDE)
    repair = ss.repair_models(sorted(tmp_path.iterdir()), settings)
    kinds = {patch.name: patch.kind for patch in repair.surface.patches}
    assert kinds == {"inlet": "inlet", "b": "outlet", "CAD": "wall", "c": "wall"}


def test_distinct_names_stay_distinct_patches(tmp_path):
    names = [
        "вход",
        "окно",
        "窗",
        "创",
        "a b",
        "a.b",
        "a_b",
        "A_B",
        "?",
        "!",
        "\u200b",
        "background",
    ]
    cubes = {name: box((1, 1, 1), (2 * n, 0, 0)) for n, name in enumerate(names)}
    repair = repaired(cubes, inlets="*")
    ss.export_cfd(repair, tmp_path)
    groups = read_solids(tmp_path / "patches.stl").groups()
    assert len({name.lower() for name in groups}) == len(names)
    assert all(re.fullmatch(r"[a-zA-Z]\w*", name, re.ASCII) for name in groups)
    by_source = {patch.source: patch.name for patch in repair.surface.patches}
    assert [by_source[name] for name in ("вход", "окно", "a_b")] == ["vkhod", "okno", "a_b"]
    assert all((groups[by_source[name]] == cubes[name]).all() for name in names)


def test_a_pattern_matches_a_name_whose_accents_are_stored_apart():
    repair = repaired({unicodedata.normalize("NFD", "Tür"): box((1, 1, 1))}, outlets="TÜR")
    assert [(patch.name, patch.kind) for patch in repair.surface.patches] == [("Tur", "outlet")]
