import numpy as np
import pytest

from sensorscape import InputError, SensorscapeWarning, SimplifySettings, simplify_dae
from sensorscape.sim.mesh.stl import binary_stl, read_solids, read_stl
from sensorscape.sim.mesh.text_formats import ascii_stl
from sensorscape.sim.mesh.textured import areas_of

from support.cfd import box, fine_box

BOX = box((0.5, 2, 3))
SOLIDS = {"вход 1": BOX[:2], "vertex 1,5": BOX[2:4], "walls": BOX[4:]}
TEXT = ascii_stl(SOLIDS)


def written(folder, data):
    (path := folder / "a.stl").write_bytes(data)
    return path


@pytest.mark.parametrize("header", [b"part", b"solid part", "part".encode("utf-16")])
@pytest.mark.parametrize("tail", [b"\n", b"\r\n\x1a", b"\nendsolid part\n", bytes(5000)])
def test_padding_after_binary_triangles_is_passed_over(tmp_path, header, tail):
    data = header.ljust(80) + binary_stl(BOX)[80:] + tail
    assert np.array_equal(read_stl(written(tmp_path, data)), BOX)


def test_a_count_that_leaves_room_for_triangles_is_reported(tmp_path):
    data = binary_stl(BOX)
    for count, read, text in ((10, 10, "100 bytes after the 10 triangles"), (0, 12, "room for 12")):
        path = written(tmp_path, data[:80] + count.to_bytes(4, "little") + data[84:])
        with pytest.warns(SensorscapeWarning, match=text):
            assert np.array_equal(read_stl(path), BOX[:read])


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode(),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.encode() + bytes(5000),
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("\n", "\r").encode(),
        TEXT.replace("0.25", "0,25").encode(),
        TEXT.replace("\nsolid", "solid").encode(),
        TEXT.replace("endsolid", "END SOLID").replace("facet", "FACET").encode(),
        f"A title\n\n{TEXT}\nsolid empty\nendsolid empty\nA remark".encode(),
    ],
    ids=range(10),
)
def test_solids_keep_their_names_however_the_text_is_saved(tmp_path, data):
    groups = read_solids(written(tmp_path, data)).groups()
    assert list(groups) == list(SOLIDS)
    assert all(np.array_equal(groups[name], SOLIDS[name]) for name in SOLIDS)


def test_names_in_another_encoding_stay_distinct_and_equal_names_join(tmp_path):
    text = ascii_stl({"вход": BOX[:2], "окно": BOX[2:4]}) + ascii_stl({"вход": BOX[4:]})
    assert read_solids(written(tmp_path, text.encode("cp1251"))).slots.sum() == 2


def test_a_file_that_ends_within_its_second_solid_is_refused(tmp_path):
    for end in (TEXT.index("solid vertex") + 8, TEXT.index("endsolid vertex")):
        with pytest.raises(InputError, match=r"a\.stl: is truncated"):
            read_stl(written(tmp_path, TEXT[:end].encode()))


def test_simplifying_keeps_the_solids(tmp_path):
    cube = fine_box()
    is_inlet = (cube[:, :, 2] == 0.5).all(axis=1) & (cube[:, :, 0] <= 0).all(axis=1)
    path = written(tmp_path, ascii_stl({"in": cube[is_inlet], "rest": cube[~is_inlet]}).encode())
    simplify_dae(path, tmp_path / "b.stl", SimplifySettings(ratio=0.2))
    groups = read_solids(tmp_path / "b.stl").groups()
    assert sum(map(len, groups.values())) < len(cube) / 4
    areas_m2 = {name: areas_of(corners).sum() for name, corners in groups.items()}
    assert areas_m2 == pytest.approx({"in": 0.5, "rest": 5.5})
