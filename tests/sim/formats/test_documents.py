import pytest

from sensorscape import InputError
from sensorscape.sim.formats.documents import read_document


def read(folder, content, name="a.yaml"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_document(folder / name)


def test_an_alias_repeats_its_value_and_only_the_first_document_counts(tmp_path):
    assert read(tmp_path, "a: &x [1, 2]\nb: *x\n---\nb: 3\n")["b"].numbers(2) == [1, 2]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "ISO-8859-1"])
def test_xml_has_the_encoding_that_it_declares(tmp_path, encoding):
    text = f'<?xml version="1.0" encoding="{encoding}"?>\n<a><!-- c --><b>Tür</b></a>'
    node = read(tmp_path, text.encode(encoding), "a.xml")["b"]
    assert (node.text, node.line) == ("Tür", 2)


REFUSED = {
    "is empty": "# nothing\n",
    "line 1: is not UTF-8 text. Save": "a: Tür\n".encode("cp1252"),
    "is nested more than 64": "a: &a [*a]",
    "nested more than 64 deep": "<a>" * 70 + "</a>" * 70,
    "aliases make over": "a0: &a0 [1]\n"
    + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_bad_document_is_refused_by_cause(tmp_path, cause):
    with pytest.raises(InputError, match=f"a.yaml.*{cause}"):
        read(tmp_path, REFUSED[cause])
