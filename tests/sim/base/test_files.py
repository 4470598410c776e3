import threading

import pytest

from sensorscape import OutputError
from sensorscape.sim.base.files import whole_file, whole_folder, write_whole


def test_an_interrupted_write_leaves_the_earlier_file_and_nothing_else(tmp_path):
    write_whole(tmp_path / "a", "earlier")
    with pytest.raises(KeyboardInterrupt), whole_file(tmp_path / "a") as stream:
        stream.write(b"half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_a_failed_write_names_the_file(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(OutputError, match="inside: cannot be written"):
        write_whole(tmp_path / "file" / "inside", "text")


def test_merging_replaces_files_of_the_same_name_and_keeps_the_others(tmp_path):
    for name in ("inner/kept", "inner/replaced"):
        write_whole(tmp_path / "out" / name, "old")
    with whole_folder(tmp_path / "out", merge=True) as draft:
        for name in ("inner/replaced", "other/added"):
            write_whole(draft / name, "new")
    found = {path.name: path.read_text() for path in tmp_path.rglob("*") if path.is_file()}
    assert found == {"kept": "old", "replaced": "new", "added": "new"}


@pytest.mark.parametrize("options", [None, {"merge": True}, {"replace": True}])
def test_a_file_that_a_virus_scanner_holds_is_replaced_once_it_lets_go(tmp_path, options):
    """Only Windows refuses to replace a file that is open."""
    write_whole(path := tmp_path / "out" / "held", "old")
    threading.Timer(0.2, path.open("rb").close).start()
    if options:
        with whole_folder(path.parent, **options) as draft:
            write_whole(draft / path.name, "new")
    else:
        write_whole(path, "new")
    assert [found.read_text() for found in tmp_path.rglob("*") if found.is_file()] == ["new"]
