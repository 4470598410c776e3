import shutil
import warnings

import numpy as np
import pytest

from sensorscape import InputError, SensorscapeWarning, model_facts
from sensorscape.io_collada_simplify.model_files import read_model
from sensorscape.sim.mesh.textured import area_vectors

from support.collada import (
    INSTANCE,
    TRIANGLES,
    VERTEX,
    dae,
    listed_files,
    source,
    write_dae,
    write_picture,
)

ELL = [[2, 1, 0], [1, 1, 0], [1, 2, 0], [0, 2, 0], [0, 0, 0], [2, 0, 0]]
FRAME = [
    [x * size, y * size, 0] for size in (2, 1) for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))
]


def shape_of(path):
    ((shape, _, _),) = read_model(path).placed_shapes()
    return shape


def test_every_real_file_has_its_triangles_bounds_and_textures(models):
    for name, expected in listed_files(models).items():
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            facts = model_facts(models / name)
        assert facts["triangles"] == expected["triangles"], name
        assert np.array(facts["bounds_m"]) == pytest.approx(
            np.array(expected["bbox_m_zup"]), abs=1e-5
        ), name
        files = [texture["file"] for texture in expected["textures"]]
        assert set(facts["textures"]) == {str(models.resolve() / file) for file in files if file}
        assert len(caught) == files.count(None)


@pytest.mark.parametrize(
    ("points", "tag", "count", "content", "triangles", "area"),
    [
        (ELL, "polylist", 1, "<vcount>6</vcount><p>0 1 2 3 4 5</p>", 4, 3),
        (ELL, "polygons", 2, "<p>1 2 3 4</p><p>4 5 0 1</p>", 4, 3),
        (ELL, "trifans", 1, "<p>4 5 0 1 2 3</p>", 4, 3),
        (ELL, "tristrips", 1, "<p>2 3 1 4 0 5</p>", 4, 3),
        (FRAME, "polygons", 1, "<ph><p>0 1 2 3</p><h>4 5 6 7</h></ph>", 8, 12),
    ],
)
def test_each_kind_of_list_covers_its_area_facing_up(
    tmp_path, points, tag, count, content, triangles, area
):
    lists = f'<{tag} count="{count}">{VERTEX}{content}</{tag}>'
    areas = area_vectors(
        shape_of(write_dae(tmp_path / "a.dae", points=points, lists=lists)).mesh.corners
    )
    assert len(areas) == triangles and areas[:, 2].min() >= 0 and areas[:, 2].sum() == area


def test_lines_colours_and_uv_sets_are_read_by_corner(tmp_path):
    inputs = """<input semantic="TEXCOORD" source="#a" offset="1" set="1"/>
    <input semantic="TEXCOORD" source="#b" offset="1" set="2"/>
    <input semantic="COLOR" source="#c" offset="2"/>"""
    lists = f"""<triangles count="1">{VERTEX}{inputs}<p>0 1 0 1 0 0 2 1 0</p></triangles>
    <linestrips count="1">{VERTEX}<p>0 3 2</p></linestrips>"""
    sources = source("a", [[0, 1], [2, 3]], "ST") + source("b", [[4, 5], [6, 7]], "ST")
    shape = shape_of(
        write_dae(
            tmp_path / "a.dae", lists=lists, sources=sources + source("c", [[1, 0, 1]], "RGB")
        )
    )
    assert [channel.values[0, :, 0].tolist() for channel in shape.mesh.channels] == [
        [2, 0, 2],
        [6, 4, 6],
        [1, 1, 1],
    ]
    assert shape.lines.tolist() == [[0, 3], [3, 2]]


@pytest.mark.parametrize(
    ("transform", "bounds"),
    [
        ("<translate>1 0 0</translate><rotate>0 0 2 90</rotate>", [[0, 0, 0], [1, 2, 0]]),
        (
            "<scale>2 3 1</scale><matrix>1 0 0 1 0 1 0 0 0 0 1 5 0 0 0 1</matrix>",
            [[2, 0, 5], [6, 3, 5]],
        ),
        ("<lookat>0 -5 0 0 0 0 0 0 1</lookat>", [[0, -5, 0], [2, -5, 1]]),
        ("<skew>45 0 1 0 1 0 0</skew>", [[0, 0, 0], [3, 1, 0]]),
    ],
)
def test_transforms_apply_in_order_through_instanced_nodes(tmp_path, transform, bounds):
    more = f'<library_nodes><node id="part">{INSTANCE}</node></library_nodes>'
    nodes = f'<node>{transform}<node><instance_node url="#part"/></node></node>'
    path = write_dae(tmp_path / "a.dae", nodes=nodes, more=more)
    assert read_model(path).bounds() == pytest.approx(np.array(bounds))


def test_unit_and_up_axis_count_unless_they_are_overridden(tmp_path):
    path = write_dae(tmp_path / "a.dae", up="Y_UP", unit=0.01)
    assert model_facts(path)["bounds_m"] == [[0, 0, 0], [0.02, 0, 0.01]]
    assert model_facts(path, up_axis="Z", unit_m=1)["bounds_m"] == [[0, 0, 0], [2, 1, 0]]


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("utf-8", "utf-16").encode("utf-16"),
        lambda text: text.replace("utf-8", "ISO-8859-1").replace('"n"', '"ö"').encode("latin-1"),
        lambda text: b"\n\n" + text.replace("Z_UP", " z_up ").encode(),
        lambda text: (
            text.replace("0.5", "0,5").replace("0 1 2 0", "0 1 2 <!-- next --> 0").encode()
        ),
        lambda text: text.replace("2005/11", "2008/03").replace("1.4.1", "1.5.0").encode(),
    ],
)
def test_a_file_reads_alike_however_it_was_saved(tmp_path, saved):
    (tmp_path / "A.DAE").write_bytes(saved(dae(unit=0.5)))
    model = read_model(tmp_path / "A.DAE")
    assert model.bounds()[1].tolist() == [1, 0.5, 0] and model.all_materials()[0].color == (
        1,
        0.5,
        0,
    )


@pytest.mark.parametrize(
    "reference",
    [
        "../materials/textures/my wood.png",
        "..\\Materials\\Textures\\My%20Wood.PNG",
        "file://{root}/robot/materials/textures/my%20wood.png",
        "file:///C:/Users/me/my wood.png",
        "model://robot/materials/textures/my wood.png",
        "package://robot/materials/textures/my wood.png",
        "<ref>my wood.png</ref>",
    ],
)
def test_a_texture_is_found_by_any_kind_of_reference(tmp_path, reference):
    picture = write_picture(tmp_path / "robot/materials/textures/my wood.png")
    path = write_dae(tmp_path / "robot/meshes/a.dae", image=reference.format(root=tmp_path))
    assert read_model(path).all_materials()[0].texture.path == picture


def test_another_package_is_found_beside_this_one_or_on_the_search_path(tmp_path, monkeypatch):
    write_picture(tmp_path / "here/paints/red.png")
    path = write_dae(tmp_path / "here/robot/a.dae", image="package://paints/red.png")
    assert model_facts(path)["textures"] == [str(tmp_path / "here/paints/red.png")]
    shutil.move(tmp_path / "here/paints", tmp_path / "ros/share/paints")
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path / "ros"))
    assert model_facts(path)["textures"] == [str(tmp_path / "ros/share/paints/red.png")]


def test_nothing_is_fetched_and_what_is_missing_is_a_warning(tmp_path, server):
    nodes = f'<node id="n">{INSTANCE}<instance_node url="{server.url}/b.dae#x"/></node>'
    text = dae(image=f"{server.url}/a.png", nodes=nodes)
    text = text.replace("<COLLADA", f'<!DOCTYPE COLLADA SYSTEM "{server.url}/a.dtd"><COLLADA')
    with pytest.warns(SensorscapeWarning) as caught:
        assert model_facts(write_dae(tmp_path / "a.dae", text))["triangles"] == 2
    assert "a.png', which is missing" in str(caught[0].message) and "<instance_node>" in str(
        caught[1].message
    )
    assert not server.requests


def chain(count, copies):
    links = (
        f'<node id="n{n}">' + f'<instance_node url="#n{n + 1}"/>' * copies + "</node>"
        for n in range(count)
    )
    more = f'<library_nodes>{"".join(links)}<node id="n{count}">{INSTANCE}</node></library_nodes>'
    return dae(more=more, nodes='<node><instance_node url="#n0"/></node>')


BROKEN = {
    "cut short": (dae()[:900], r"line \d+: is not XML"),
    "empty": (" ", "is not XML"),
    "other XML": ("<robot/>", "<robot> should be <COLLADA>"),
    "index": (
        dae().replace("0 2 3<", "0 2 4<"),
        "<triangles> of <geometry> 'g' has the VERTEX index 4",
    ),
    "negative": (dae().replace("0 2 3<", "0 2 -1<"), "<triangles>.* index -1"),
    "huge": (dae().replace("0 2 3<", f"0 2 {10**30}<"), "<triangles>.* not a whole number"),
    "count": (dae().replace('count="2"', 'count="4000000000"'), "<triangles>.* but holds 2"),
    "short": (dae().replace("0 2 3<", "0 2<"), "<triangles>.* 5 indices"),
    "offset": (dae().replace('offset="0"', 'offset="99999999999"'), "<triangles>.* 6 indices"),
    "array": (dae().replace('count="12"', 'count="15"'), "<float_array> 'p-a' has the count 15"),
    "accessor": (dae().replace('count="4"', 'count="99999999999"'), "<accessor> of <source> 'p'"),
    "vcount": (
        dae(
            lists=TRIANGLES.replace("triangles", "polylist").replace(
                "<p>", "<vcount>3 4</vcount><p>"
            )
        ),
        "<polylist>.* 6 indices",
    ),
    "NaN": (dae().replace(">0 0 0 2", ">0 -1.#IND 0 2"), "<source> 'p' has a position that is not"),
    "commas": (dae().replace(">0 0 0 2", ">0,0,0,2"), "<float_array>.* not a number"),
    "source": (
        dae().replace('"#p"', '"#q"'),
        "<input> of <vertices> 'v' refers to the source '#q'",
    ),
    "unit": (dae(unit=0), "<unit> is 0 m"),
    "cycle": (
        dae(nodes='<node id="a"><node><instance_node url="#a"/></node></node>'),
        "<node> 'a' contains itself",
    ),
    "runaway": (chain(30, 10), r"<node> 'n\d+' instances [\d,]+ nodes"),
    "chain": (chain(5000, 1), "<node>.* nested more than 200"),
    "deep": (dae(nodes="<node>" * 100_000 + "</node>" * 100_000), "depth|nested"),
    "entity": (
        dae().replace("<COLLADA", '<!DOCTYPE a [<!ENTITY x "y">]><COLLADA'),
        "line 2: <!DOCTYPE> has an <!ENTITY>",
    ),
}


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_file_is_refused_by_its_element(tmp_path, name):
    with pytest.raises(InputError, match=rf"a\.dae.*({BROKEN[name][1]})"):
        model_facts(write_dae(tmp_path / "a.dae", BROKEN[name][0]))


def test_the_digest_that_blend_files_store_stays_the_same(tmp_path):
    assert read_model(write_dae(tmp_path / "a.dae")).digest().startswith("8ac9b440c011bab1")


def test_animation_that_is_left_out_is_pointed_out(models):
    with pytest.warns(SensorscapeWarning, match=r"walk\.dae: has animation"):
        assert read_model(models / "walk/walk.dae").triangles
