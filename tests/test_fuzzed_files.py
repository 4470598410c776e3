"""What `fuzz.py` has found."""

import zipfile

import pytest

import sensorscape as ss

from support.inputs import STORED, TEXTS


def test_a_grid_with_absurd_cells_is_refused(tmp_path):
    grid = TEXTS["ascii grid"]
    with pytest.raises(ss.InputError, match=r"a\.asc: its corner or its cells' size"):
        grid.read(grid.write(tmp_path, grid.content.replace("cellsize 2.5", "cellsize 1e300")))


@pytest.mark.parametrize(
    ("offset", "byte"),
    [(6, 99), (8, 1), (8, 64), (10, 77)],
    ids=["version", "password", "encryption", "method"],
)
def test_an_archive_that_asks_for_the_unknown_is_damaged(tmp_path, offset, byte):
    data = bytearray((STORED / "room.npz").read_bytes())
    data[data.index(b"PK\1\2") + offset] = byte
    (tmp_path / "a.npz").write_bytes(data)
    with pytest.raises(ss.InputError, match=r"a\.npz: is damaged"):
        ss.load_space_history(tmp_path / "a.npz")


def test_an_array_with_a_broken_header_is_damaged(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.writestr("index.npy", b"\x93NUMPY\1\0\4\0{(1\n")
    with pytest.raises(ss.InputError, match=r"a\.npz: is damaged"):
        ss.load_space_history(tmp_path / "a.npz")
