import numpy as np
import pytest

from sensorscape import InputError, SensorscapeWarning, model_facts
from sensorscape.io_collada_simplify.model_files import read_model
from sensorscape.sim.models.thumbnails import render_thumbnail

from support.collada import INSTANCE, hill, write_dae, write_picture

BOX = "<box><size>2 1 1</size></box>"


def link(name="l", geometry=BOX, pose="", inside=""):
    visual = f'<visual name="v">{inside}<geometry>{geometry}</geometry></visual>'
    return f'<link name="{name}">{pose}{visual}</link>'


def write_model(folder, content, attributes=""):
    folder.mkdir(parents=True, exist_ok=True)
    attributes = attributes or f'name="{folder.name}"'
    (folder / "model.sdf").write_text(
        f'<sdf version="1.9"><model {attributes}>{content}</model></sdf>'
    )
    return folder


def write_world(folder, content):
    (folder / "a.world").write_text(f'<sdf version="1.7"><world name="w">{content}</world></sdf>')
    return folder / "a.world"


def centres(path):
    return np.array([matrix[:3, 3] for _, _, matrix in read_model(path).placed_shapes()])


def polyline(*points):
    listed = "".join(f"<point>{x} {y}</point>" for x, y in points)
    return f"<polyline>{listed}<height>2</height></polyline>"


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
        ("<capsule><radius>1</radius><length>0</length></capsule>", 4 / 3 * np.pi),
        (polyline((0, 0), (0, 3), (3, 3), (3, 0)) + polyline((1, 1), (1, 2), (2, 2), (1, 1)), 17),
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
        '<model name="m" placement_frame="f"><pose degrees="1">1 2 2 0 0 90</pose>'
        f'<frame name="f"><pose>0 0 -1 0 0 0</pose></frame>{link()}</model>',
        '<include><uri>model://placed</uri><pose degrees="1">1 2 3 0 0 90</pose></include>',
        "<include><uri>model://placed</uri></include>",
        # An include without a name has that of its model, and not of its folder.
        "<include><uri>model://marks_v2</uri></include>"
        + link(pose='<pose relative_to="marks::spot">0 0 1 0 0 0</pose>'),
        '<include merge="true"><uri>model://marks_v2</uri><pose>0 0 1 0 0 0</pose></include>'
        + link(pose='<pose relative_to="spot"/>'),
        '<model name="m"><include merge="1"><uri>model://marks_v2</uri></include></model>'
        + link(pose='<pose relative_to="m::spot">0 0 1 0 0 0</pose>'),
        '<include merge="true"><uri>model://part</uri><pose degrees="1">1 2 3 0 0 90</pose>'
        "<placement_frame>l</placement_frame></include>",
        '<link name="a::b"><pose degrees="1">1 2 3 0 0 90</pose></link>'
        + link(pose='<pose frame="a::b"/>'),
    ],
)
def test_every_way_to_state_a_pose_leads_to_the_same_place(tmp_path, content):
    write_model(tmp_path / "part", link(pose="<pose>5 6 7 0 1 0</pose>"))
    placed = '<pose degrees="1">1 2 3 0 0 90</pose>' + link(pose="<pose>5 6 7 0 1 0</pose>")
    write_model(tmp_path / "placed", placed, 'name="placed" placement_frame="l"')
    spot = '<frame name="spot"><pose degrees="1">1 2 2 0 0 90</pose></frame>'
    write_model(tmp_path / "marks_v2", spot, 'name="marks"')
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
        (
            link(pose='<pose relative_to="x"/>')
            + '<include merge="true"><uri>model://robot</uri></include>',
            "<model> 'robot' contains itself",
        ),
        (link(geometry=polyline((0, 0), (1, 1))), "encloses nothing"),
        (
            f"<population><model>{link()}</model><model_count>1e9</model_count><box/></population>",
            "asks for 1e.09 copies",
        ),
        (
            link(
                geometry="<mesh><uri>https://fuel.example/1.0/a/models/b/1/files/c.dae</uri></mesh>"
            ),
            "gz fuel download",
        ),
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


def test_a_saved_state_moves_models_and_links_in_the_worlds_frame(tmp_path):
    write_model(tmp_path / "arm_v2", link(pose="<pose>1 0 0 0 0 0</pose>"), 'name="arm"')
    world = write_world(
        tmp_path,
        f"""<model name="robot"><pose>50 0 0 0 0 0</pose>
              {link("base")}{link("mast", pose="<pose>2 0 0 0 0 0</pose>")}
              <include><uri>model://arm_v2</uri></include></model>
            <include><uri>model://arm_v2</uri></include>
            <model name="still"><pose>0 0 9 0 0 0</pose>{link()}</model>
            <model name="gone">{link()}</model>
            <state world_name="w">
              <model name="robot"><pose degrees="1">6 -3 0 0 0 90</pose>
                <link name="base"><pose>6 -3 1 0 0 0</pose></link>
                <model name="arm"><link name="l"><pose>7 7 7 0 0 0</pose></link></model></model>
              <model name="arm"><pose>0 20 0 0 0 0</pose></model>
              <deletions><name>gone</name></deletions>
              <insertions><model name="new"><pose>4 4 4 0 0 0</pose>{link()}</model></insertions>
            </state>""",
    )
    expected = [[6, -3, 1], [6, -1, 0], [7, 7, 7], [1, 20, 0], [0, 0, 9], [4, 4, 4]]
    assert centres(world) == pytest.approx(np.array(expected))


def test_a_saved_state_scales_a_model_and_warns_of_one_that_is_not_there(tmp_path):
    turned = '<pose degrees="1">5 0 0 0 0 90</pose>'
    state = f'<model name="m">{turned}<scale>3 1 2</scale><link name="l">{turned}</link></model>'
    content = f'<model name="m">{link()}</model><state>{state}<model name="n"/></state>'
    with pytest.warns(SensorscapeWarning, match="'n' in <state> matches no model"):
        bounds = read_model(write_world(tmp_path, content)).bounds()
    assert bounds == pytest.approx(np.array([[4.5, -3, -1], [5.5, 3, 1]]))


def population(kind, inside="", beside=""):
    return (
        f'<population name="p"><model name="post">{link()}</model><pose>10 0 1 0 0 0</pose>{beside}'
        f"<distribution><type>{kind}</type>{inside}</distribution></population>"
    )


def test_a_grid_and_a_row_of_copies_stand_as_in_gazebo(tmp_path):
    grid = population("grid", "<rows>2</rows><cols>3</cols><step>2 4 0</step>")
    expected = [[x, y, 1] for y in (-2, 2) for x in (8, 10, 12)]
    assert centres(write_world(tmp_path, grid)).tolist() == expected
    saved = f'<model name="post_clone_5">{link()}</model>'
    assert centres(write_world(tmp_path, grid + saved)).tolist() == [*expected[:5], [0, 0, 0]]
    row = population("linear-y", beside="<box><size>1 8 1</size></box><model_count>4</model_count>")
    assert centres(write_world(tmp_path, row)).tolist() == [[10, y, 1] for y in (-4, -2, 0, 2)]


@pytest.mark.parametrize("kind", ["random", "uniform"])
@pytest.mark.parametrize(
    ("region", "norm"),
    [
        ("<box><size>6 6 0.01</size></box>", np.inf),
        ("<cylinder><radius>3</radius><length>0.01</length></cylinder>", 2),
    ],
)
def test_scattered_copies_fill_their_region_alike_each_time(tmp_path, kind, region, norm):
    world = write_world(tmp_path, population(kind, beside=f"{region}<model_count>99</model_count>"))
    with pytest.warns(SensorscapeWarning, match="<population> 'p' is .* other places"):
        offsets, again = centres(world) - (10, 0, 1), centres(world) - (10, 0, 1)
    assert len(offsets) == 99 and (offsets == again).all() and np.abs(offsets[:, 2]).max() <= 0.01
    assert 2.7 < np.linalg.norm(offsets[:, :2], norm, axis=1).max() <= 3
    assert np.abs(offsets.mean(axis=0)).max() < 0.5


@pytest.mark.parametrize(
    ("cache", "url", "length"),
    [
        (".gz/fuel/fuel.gazebosim.org/acme/models/road cone", "Road Cone/2/files", 2),
        (".gz/fuel/fuel.gazebosim.org/acme/models/road%20cone", "Road Cone/tip/files", 10),
        (
            ".ignition/fuel/fuel.ignitionrobotics.org/Acme/models/Road Cone",
            "road%20cone/2/files",
            2,
        ),
        ("named/fuel.gazebosim.org/acme/models/road cone", "Road Cone", 10),
    ],
)
def test_fuels_urls_lead_into_its_cache(tmp_path, monkeypatch, cache, url, length):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    monkeypatch.setenv("GZ_FUEL_CACHE_PATH", str(tmp_path / "named"))
    for version in (2, 10):
        mesh = link(geometry="<mesh><uri>meshes/a.dae</uri></mesh>")
        (meshes := write_model(tmp_path / cache / str(version), mesh) / "meshes").mkdir()
        write_dae(meshes / "a.dae", unit=version / 2)
    url = f"https://fuel.gazebosim.org/1.0/Acme/models/{url}"
    content = f"<include><uri>{url}</uri></include>"
    if url.endswith("files"):
        content = link(geometry=f"<mesh><uri>{url}/meshes/a.dae</uri></mesh>")
    assert read_model(write_model(tmp_path / "site", content)).bounds()[1, 0] == length


def test_a_fuel_model_that_was_unpacked_by_hand_finds_its_meshes(tmp_path):
    url = "https://fuel.example/1.0/Acme/models/Road Cone/3/files/a.dae"
    folder = write_model(tmp_path / "road_cone", link(geometry=f"<mesh><uri>{url}</uri></mesh>"))
    (folder / "model.config").write_text("<model/>")
    write_dae(folder / "a.dae")
    assert model_facts(folder)["triangles"] == 2


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ('<actor name="walker"><skin/></actor>', "<actor> 'walker'"),
        ('<road name="a"/><road name="b"/>', "<road> 'a' is left out, with 1 more"),
        ('<light name="sun"/>', "<light> 'sun'"),
        ("<include><uri>model://part</uri><scale>2 2 2</scale></include>", "<scale>"),
        (
            "<include><uri>model://part</uri>"
            "<experimental:params><link/></experimental:params></include>",
            "<params>",
        ),
        (
            "<joint><axis><initial_position>1</initial_position></axis></joint>",
            "<initial_position>",
        ),
        (link("m", inside="<visibility_flags>0x01</visibility_flags>"), "<visibility_flags>"),
        (link("m", inside="<laser_retro>900</laser_retro>"), "<laser_retro>"),
        (link("m", inside='<origin xyz="1 0 0"/>'), "<origin>"),
        (link("m", "<heightmap><uri>a.png</uri></heightmap>"), "<heightmap>"),
        (link("m", BOX + "<sphere/>"), "<sphere> .* second shape"),
        (link("m", "<sphere><radius>0</radius></sphere>"), "<sphere> .* no size"),
        ('</model><model name="second">', "<model> 'second' is left out"),
    ],
)
def test_what_is_not_applied_is_named_in_a_warning(tmp_path, content, named):
    write_model(tmp_path / "part", link(inside="<laser_retro>0.0</laser_retro>"))
    with pytest.warns(SensorscapeWarning, match=rf"model\.sdf, line 1: {named}"):
        assert read_model(write_model(tmp_path / "robot", link() + content)).triangles


def test_a_material_gives_its_colour_alpha_roughness_and_cut_out(tmp_path):
    write_picture(tmp_path / "leaf.png", (0, 255, 0, 0))
    materials = [
        "<ambient>1 0 0 1</ambient>",
        "<ambient>1 0 0 1</ambient><diffuse>0 0 1 0.6</diffuse>",
        "<pbr><metal><albedo_map>leaf.png</albedo_map><roughness>0.25</roughness></metal></pbr>",
    ]
    links = (link(f"l{n}", inside=f"<material>{m}</material>") for n, m in enumerate(materials))
    red, blue, leaf = read_model(write_model(tmp_path, "".join(links))).all_materials()
    assert (red.color, blue.color, blue.opacity) == ((1, 0, 0), (0, 0, 1), 0.6)
    assert leaf.roughness == 0.25 and leaf.cutout.path.name == "leaf.png"


def test_files_that_only_gazebos_lenient_parser_takes_are_read(tmp_path):
    path = write_dae(tmp_path / "a.dae", nodes=f'<node id="<STL_BINARY>">{INSTANCE}</node>')
    mesh = link(geometry=f"<mesh><uri>{path.name}</uri></mesh>")
    (tmp_path / "model.sdf").write_text(
        f'<gazebo version="1.2"><model>{mesh}<plugin gz:type="a"><ros:b/></plugin></model></gazebo>'
    )
    assert model_facts(tmp_path)["triangles"] == 2
