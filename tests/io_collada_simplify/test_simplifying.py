import re
import shutil
from urllib.parse import unquote

import numpy as np
import pytest
from lxml import etree

from sensorscape import InputError, SensorscapeWarning, SimplifySettings, model_facts, simplify_dae
from sensorscape.io_collada_simplify.collada.documents import ColladaFile
from sensorscape.io_collada_simplify.model_files import read_model

from support import files_in
from support.collada import (
    INSTANCE,
    VERTEX,
    by_assimp,
    by_pycollada,
    dae,
    hill,
    listed_files,
    write_dae,
    write_picture,
)
from support.commands import facts_of, sensorscape

HALF, FIFTH = SimplifySettings(ratio=0.5), SimplifySettings(ratio=0.2)
SDF = """<sdf version="1.6"><model name="robot"><link name="l"><visual name="v"><geometry><mesh>
<uri>model://robot/meshes/a.dae</uri></mesh></geometry></visual></link></model></sdf>"""


@pytest.fixture
def robot(tmp_path):
    write_picture(tmp_path / "robot/materials/textures/red 1.png")
    write_dae(tmp_path / "robot/meshes/a.dae", image="red 1.png", **hill())
    (tmp_path / "robot/model.sdf").write_text(SDF)
    return tmp_path / "robot"


def all_but_geometry(path):
    root = etree.parse(path).getroot()
    changed = ("{*}mesh", "{*}vertex_weights", "{*}image/{*}init_from")
    for element in [found for tag in changed for found in root.iterfind(f".//{tag}")]:
        element.clear()
    return etree.tostring(root, method="c14n")


@pytest.mark.filterwarnings("ignore:.*(which is missing|triangles are left)")
def test_every_real_file_opens_in_outside_readers_with_all_else_kept(models, collada, tmp_path):
    for name, expected in listed_files(models).items():
        out = tmp_path / "out.dae"
        (done,) = simplify_dae(models / name, out, FIFTH if expected["triangles"] > 50 else HALF)
        assert 0 < done.triangles <= max(0.5 * expected["triangles"], 4), name
        if expected["triangles"] > 50:
            assert done.triangles / expected["triangles"] == pytest.approx(0.197, abs=0.0031), name
            assert done.mean_error_m < 0.005 * np.linalg.norm(
                np.ptp(expected["bbox_m_zup"], axis=0)
            ), name
        assert all_but_geometry(out) == all_but_geometry(models / name), name
        corners, textures = by_assimp(out)
        found = [texture for texture in expected["textures"] if texture["file"]]
        assert len(corners) == done.triangles, name
        assert not found or (
            textures and all((tmp_path / unquote(url)).is_file() for url in textures)
        ), name
        if not any(
            "pycollada" in note for note in expected["disagreements"] if "materials" not in note
        ):
            assert by_pycollada(collada, out) == (done.triangles, len(found)), name


@pytest.mark.filterwarnings("ignore:.*which is missing")
def test_at_ratio_1_nothing_changes(models, tmp_path):
    for name in ("gazebo/cafe", "assimp_earth", "pr2_common", "walk"):
        out = tmp_path / name
        assert not any(
            file.max_error_m for file in simplify_dae(models / name, out, SimplifySettings(ratio=1))
        )
        assert files_in(out) == files_in(models / name)


def test_skin_weights_follow_their_vertices(models, collada, tmp_path):
    def pulls(path):
        (skin,) = collada.Collada(str(path)).controllers
        weights = np.zeros((len(skin.index), len(skin.weight_joints)))
        for vertex, rows in enumerate(skin.index):
            weights[vertex, rows[:, 0]] = skin.weights.data[rows[:, 1], 0]
        return skin.geometry.primitives[0].vertex, weights

    simplify_dae(models / "walk/walk.dae", tmp_path / "a.dae", FIFTH)
    (old_points, old), (points, new) = pulls(models / "walk/walk.dae"), pulls(tmp_path / "a.dae")
    assert len(points) == len(new) < len(old) / 4 and new.sum(axis=1) == pytest.approx(1, abs=1e-3)
    nearest = [((old_points - point) ** 2).sum(axis=1).argmin() for point in points]
    assert np.mean(np.abs(new - old[nearest]).max(axis=1) < 0.05) > 0.98


def test_a_thin_trunk_keeps_its_height_among_large_leaves(models, tmp_path):
    simplify_dae(models / "gazebo/pine_tree/meshes/pine_tree.dae", tmp_path, FIFTH)
    (trunk,) = (
        node for node in read_model(tmp_path / "pine_tree.dae").children if node.name == "Bark"
    )
    assert np.ptp(trunk.bounds()[:, 2]) > 4


def test_lines_comments_and_far_coordinates_are_kept(tmp_path):
    parts = hill(extra=f'<lines count="1">{VERTEX}<p>60 61</p></lines><extra><!-- mine --></extra>')
    parts["points"] += (500_000, 5_400_000, 0)
    nodes = f"<node>{INSTANCE}</node>" * 2
    (done,) = simplify_dae(
        write_dae(tmp_path / "a.dae", nodes=nodes, **parts), tmp_path / "b.dae", HALF
    )
    (geometry,) = ColladaFile(done.out).geometries.values()
    assert geometry.shape.mesh.vertices[geometry.shape.lines[0]] == pytest.approx(
        parts["points"][60:62], abs=1e-7
    )
    assert (
        done.triangles in (198, 200)
        and done.max_error_m < 0.01
        and "<!-- mine -->" in done.out.read_text()
    )


def test_a_morphed_mesh_is_left_as_it_is(tmp_path):
    more = '<library_controllers><controller id="c"><morph source="#g"/></controller>'
    more += "</library_controllers>"
    with pytest.warns(SensorscapeWarning, match="is morphed"):
        (done,) = simplify_dae(
            write_dae(tmp_path / "a.dae", more=more, **hill()), tmp_path / "b.dae", HALF
        )
    assert done.triangles == 200


def test_textures_resolve_from_the_new_place_and_are_copied_on_request(robot, tmp_path):
    source, out = robot / "meshes/a.dae", tmp_path / "far/away/b.dae"
    simplify_dae(source, out, HALF)
    assert list(map(str, files_in(tmp_path / "far"))) == ["away/b.dae"]
    assert model_facts(out)["textures"] == [str(robot / "materials/textures/red 1.png")]
    simplify_dae(source, out, HALF, FIFTH, copy_textures=True)
    shutil.rmtree(robot)
    facts = model_facts(out.with_name("b_lod1.dae"))
    assert (
        facts["textures"] == [str(out.parent / "b_textures/red 1.png")] and facts["triangles"] <= 40
    )


def test_a_models_copy_uses_its_own_meshes_under_any_name(robot, tmp_path):
    simplify_dae(robot, tmp_path / "R&D", SimplifySettings(triangles=50))
    simplify_dae(robot, robot / "levels", HALF, FIFTH)
    for folder, count in (
        ("R&D", 50),
        ("robot/levels/lod0/robot", 100),
        ("robot/levels/lod1/robot", 40),
    ):
        facts = model_facts(tmp_path / folder)
        assert facts["triangles"] in (count - 1, count)
        assert facts["textures"] == [str(tmp_path / folder / "materials/textures/red 1.png")]


def test_the_input_is_overwritten_only_on_request_and_a_failure_leaves_nothing(robot, tmp_path):
    (tmp_path / "link.dae").symlink_to(robot / "meshes/a.dae")
    write_dae(robot / "meshes/b.dae", dae()[:500])
    before = files_in(tmp_path)
    for source, out, cause in (
        (robot / "meshes/a.dae", tmp_path / "link.dae", "is the input"),
        (robot, robot, "is the input"),
        (robot, robot / "materials", "holds other files"),
        (robot, tmp_path / "new", r"b\.dae, line"),
    ):
        with pytest.raises(InputError, match=cause):
            simplify_dae(source, out, HALF)
    assert files_in(tmp_path) == before
    (robot / "meshes/b.dae").rename(robot / ".hidden")
    simplify_dae(robot, robot, HALF, overwrite=True)
    assert model_facts(robot)["triangles"] <= 100 and (robot / ".hidden").exists()


def test_the_commands_describe_and_simplify_with_a_report(robot, tmp_path):
    assert facts_of("dae", "info", robot / "meshes/a.dae", "--unit", "2")["bounds_m"][1][:2] == [
        2,
        2,
    ]
    write_dae(robot / "<b>.dae", **hill(4))
    report = tmp_path / "report.html"
    facts = facts_of(
        "dae",
        "simplify",
        robot,
        tmp_path / "out",
        "--ratio",
        0.5,
        "--ratio",
        0.25,
        "--report",
        report,
    )
    assert (facts["triangles_before"], len(facts["files"])) == (232, 4) and 114 <= facts[
        "triangles"
    ] <= 116
    text = report.read_text()
    assert len(set(re.findall('src="([^"]+)', text))) == 6 and "&lt;b&gt;.dae" in text
    refused = sensorscape("dae", "simplify", robot, tmp_path / "other")
    assert refused.returncode == 2 and "--ratio" in refused.stderr
