import numpy as np
import pytest

from sensorscape import InputError, SensorscapeWarning, model_facts
from sensorscape.io_collada_simplify.model_files import read_model
from sensorscape.sim.models.thumbnails import render_thumbnail

from support.collada import hill, write_dae, write_picture

BOX = "<box><size>2 1 1</size></box>"


def link(name="l", geometry=BOX, pose="", inside=""):
    visual = f'<visual name="v">{inside}<geometry>{geometry}</geometry></visual>'
    return f'<link name="{name}">{pose}{visual}</link>'


def write_model(folder, content):
    folder.mkdir(exist_ok=True)
    (folder / "model.sdf").write_text(
        f'<sdf version="1.9"><model name="{folder.name}">{content}</model></sdf>'
    )
    return folder


def test_the_pr2_stands_on_its_wheels_with_its_arms_ahead(models):
    facts = model_facts(models / "gazebo/pr2")
    (back, right, floor), (front, left, top) = facts["bounds_m"]
    assert (back, right, floor, left) == pytest.approx((-0.334, -0.334, 0, 0.334), abs=0.01)
    assert 0.9 < front < 1 and 1.3 < top < 1.6 and len(facts["textures"]) == 30


def test_the_pine_gets_its_cut_out_from_its_script(models):
    materials = {
        material.name: material
        for material in read_model(models / "gazebo/pine_tree/model.sdf").all_materials()
    }
    assert materials["PineTree/Branch"].cutout.path.name == "branch_2_diffuse.png"
    assert materials["PineTree/Bark"].texture and not materials["PineTree/Bark"].cutout


@pytest.mark.parametrize(
    ("geometry", "volume"),
    [
        (BOX, 2),
        ("<cylinder><radius>1</radius><length>3</length></cylinder>", 3 * np.pi),
        ("<cone><radius>1</radius><length>3</length></cone>", np.pi),
        ("<sphere><radius>1</radius></sphere>", 4 / 3 * np.pi),
        ("<capsule><radius>1</radius><length>2</length></capsule>", 10 / 3 * np.pi),
        ("<ellipsoid><radii>1 2 3</radii></ellipsoid>", 8 * np.pi),
    ],
)
def test_a_solid_has_its_volume(tmp_path, geometry, volume):
    ((shape, _, matrix),) = read_model(
        write_model(tmp_path, link(geometry=geometry))
    ).placed_shapes()
    assert np.linalg.det(shape.mesh.corners).sum() / 6 * np.linalg.det(matrix) == pytest.approx(
        volume, rel=0.02
    )


@pytest.mark.parametrize(
    "content",
    [
        "<pose>0 0 3 0 0 0</pose>"
        + link(pose="<pose>1 0 0 0 0 1.5707963</pose>", inside="<pose>2 0 0 0 0 0</pose>"),
        link(pose='<pose rotation_format="quat_xyzw">1 2 3 0 0 1 1</pose>'),
        '<frame name="f"><pose degrees="true">1 0 3 0 0 90</pose></frame>'
        + link(pose='<pose relative_to="j"/>')
        + '<joint name="j"><pose relative_to="f">2 0 0 0 0 0</pose><child>l</child></joint>',
        '<include><uri>model://part</uri><name>p</name><pose degrees="1">1 2 3 0 0 90</pose>'
        "<placement_frame>l</placement_frame></include>",
        '<model name="m"><pose degrees="1">1 0 0 0 0 90</pose>'
        '<link name="a"><pose>2 0 3 0 0 0</pose></link></model>'
        + link(inside='<pose relative_to="m::a"/>'),
    ],
)
def test_every_way_to_state_a_pose_leads_to_the_same_place(tmp_path, content):
    write_model(tmp_path / "part", link(pose="<pose>5 6 7 0 1 0</pose>"))
    bounds = read_model(write_model(tmp_path / "robot", content)).bounds()
    assert bounds == pytest.approx(np.array([[0.5, 1, 2.5], [1.5, 3, 3.5]]), abs=1e-6)


def test_a_meshs_unit_counts_and_its_up_axis_does_not_as_in_gazebo(tmp_path):
    write_dae(tmp_path / "a.dae", up="Y_UP", unit=0.5)
    write_model(tmp_path, link(geometry="<mesh><uri>a.dae</uri><scale>1 4 1</scale></mesh>"))
    assert model_facts(tmp_path)["bounds_m"] == [[0, 0, 0], [1, 2, 0]]


@pytest.mark.parametrize("alpha", [255, 0])
def test_a_thumbnail_shows_a_scripts_texture_where_it_is_not_clear(tmp_path, alpha):
    write_dae(tmp_path / "a.dae", **hill())
    write_picture(tmp_path / "a.png", (255, 0, 0, alpha))
    (tmp_path / "a.material").write_text(
        "material M {\n alpha_rejection greater 128\n texture a.png }"
    )
    material = "<material><script><uri>.</uri><name>M</name></script></material>"
    model = read_model(
        write_model(tmp_path, link(geometry="<mesh><uri>a.dae</uri></mesh>", inside=material))
    )
    red, green, _ = render_thumbnail(model, model.bounds(), 32)[16, 16]
    assert (red > 120 and green == 0) == bool(alpha)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("<include><uri>model://robot</uri></include>", "<model> 'robot' contains itself"),
        (link(pose='<pose relative_to="l"/>'), "<link> 'l' has a pose that is relative to itself"),
        (link(pose='<pose relative_to="x"/>'), "the frame 'x', which is missing"),
        (link(pose="<pose>1 2 3</pose>"), "<pose> of <link> 'l' should hold 6"),
        (
            link(geometry="<mesh><uri>model://a/b.dae</uri></mesh>"),
            "b.dae', which is not on this machine",
        ),
    ],
)
def test_a_broken_model_is_refused_by_its_element(tmp_path, content, cause):
    with pytest.raises(InputError, match=rf"model\.sdf, line 1: .*{cause}"):
        read_model(write_model(tmp_path / "robot", content))


def test_an_include_that_is_not_here_is_left_out_with_a_warning(tmp_path):
    write_model(tmp_path, link() + "<include><uri>model://sun</uri></include>")
    with pytest.warns(SensorscapeWarning, match="model://sun"):
        assert model_facts(tmp_path)["triangles"] == 12
