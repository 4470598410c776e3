"""Each text input, as Windows and spreadsheets save it."""

import re

import pytest

from sensorscape import InputError

from support.inputs import TEXTS

pytestmark = pytest.mark.filterwarnings("ignore:.*has no CRS")

SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "notepad": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "blank lines at the end": lambda text: text + "\n\n",
    "no last newline": str.rstrip,
}
SPREADSHEETS = {
    "semicolons": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "title": lambda text: f"Site 3,,\n,,\n{text},,\n",
    "capitals": str.upper,
    "quotes": lambda text: "".join(
        '"' + line.replace(",", '","') + '"\n' for line in text.splitlines()
    ),
}


def reads_alike(folder, name, saved):
    sample = TEXTS[name]
    clean = sample.read(sample.write(folder))
    return clean and sample.read(sample.write(folder, saved(sample.content))) == clean


@pytest.mark.parametrize("way", SAVED)
@pytest.mark.parametrize("name", TEXTS)
def test_as_editors_save_it(tmp_path, name, way):
    assert reads_alike(tmp_path, name, SAVED[way])


@pytest.mark.parametrize("way", SPREADSHEETS)
@pytest.mark.parametrize("name", ["hesai", "trajectory", "probe", "wind"])
def test_as_spreadsheets_save_it(tmp_path, name, way):
    assert reads_alike(tmp_path, name, SPREADSHEETS[way])


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
@pytest.mark.parametrize("name", sorted(TEXTS.keys() - {"stl", "ogre"}))  # no editor saves these
def test_another_encoding_reads_alike_or_is_refused_by_name(tmp_path, name, encoding):
    try:
        assert reads_alike(tmp_path, name, lambda text: text.encode(encoding))
    except InputError as error:
        assert TEXTS[name].file in str(error) and re.search("UTF-8|encoding", str(error))


def test_a_scenario_as_windows_powershell_writes_it(tmp_path):
    assert reads_alike(tmp_path, "scenario", lambda text: text.encode("utf-16"))
