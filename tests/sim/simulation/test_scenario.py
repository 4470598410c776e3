import json

import pytest

from sensorscape import CameraSettings, InputError, Scenario, load_scenario
from sensorscape.sim.settings.tables import from_table, to_table

from support.commands import SMALL_SCENARIO


def load(tmp_path, content):
    path = tmp_path / "scenario.toml"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return load_scenario(path)


def test_paths_start_at_the_file(tmp_path):
    assert load(tmp_path, SMALL_SCENARIO).terrain.elevation == (str(tmp_path / "heights.tif"),)


@pytest.mark.parametrize(
    "saved",
    [
        SMALL_SCENARIO.encode("utf-8-sig"),
        SMALL_SCENARIO.replace("\n", "\r\n"),
        SMALL_SCENARIO.replace("\n", "\r"),
        SMALL_SCENARIO.replace("seed", "Seed").replace("[terrain]", "[TERRAIN]"),
        SMALL_SCENARIO.replace("[[vegetation]]", "[vegetation]"),
    ],
    ids=["bom", "crlf", "cr", "letter case", "single brackets"],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, saved):
    assert load(tmp_path, saved) == load(tmp_path, SMALL_SCENARIO)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("duration_s", "duration", r"duration: unknown key\. Did you mean 'duration_s'"),
        ('name = "top"', 'name = "top"\nrate = 5', r"rig\[1\]\.lidar\[1\]\.rate: .*'rate_hz'"),
        ('name = "top"', 'name = "top"\nmodel = "vlp61"', "Did you mean 'vlp16'"),
        ('name = "top"', 'name = "a/b"', "without '/'"),
        ('name = "top"', "", r"lidar\[1\]\.name: is missing"),
        ("0.2\n\n", "0,2\n\n", "decimal point"),
        ("0.2\n\n", '"0.2"\n\n', "without quotes"),
        ("0.2\n\n", "nan\n\n", "duration_s: is nan"),
        ("0.2\n\n", "-1\n\n", "from 0.001"),
        ("seed = 3", "seed =\xa03", "no-break space"),
        ("seed = 3", "```toml", "Markdown fences"),
        ('name = "top"', 'name = "t\u200bop"', r"invisible character U\+200B"),
        (SMALL_SCENARIO, "", "is empty"),
        ("seed = 3", "seed = true", "whole number"),
        ("seed = 3", "seed = 3\nSEED = 4", "given twice"),
        ("[5, 0, 2]", "[5, 0]", "point 2"),
        ('"heights.tif"', r'"C:\maps\heights.tif"', "single quotes"),
        ('"heights.tif"', "“heights.tif”", "straight quotes"),
        ('name = "top"', 'name = "top"\n[[rig.camera]]\nname = "TOP"', "used twice"),
        ("seed = 3", "seed = " + "[" * 5000, "nested too deeply"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_remedy(tmp_path, old, new, expected):
    with pytest.raises(InputError, match=rf"scenario\.toml: .*{expected}"):
        load(tmp_path, SMALL_SCENARIO.replace(old, new, 1))


def test_other_encodings_are_refused_by_line(tmp_path):
    with pytest.raises(InputError, match="line 2: is not UTF-8"):
        load(tmp_path, "seed = 1\n# Jütland".encode("cp1252"))


def test_a_huge_file_is_refused(tmp_path):
    with pytest.raises(InputError, match="limit of 16 MB"):
        load(tmp_path, b"#" * (17 << 20))


def test_settings_survive_json(tmp_path):
    text = SMALL_SCENARIO.replace("density = 0.2", 'map = "a.tif"\nclasses = { 43 = 0.8 }')
    scenario = load(tmp_path, text)
    assert from_table(Scenario, json.loads(json.dumps(to_table(scenario)))) == scenario


def test_settings_made_in_python_are_checked_too():
    with pytest.raises(InputError, match="far_m: must be above near_m"):
        CameraSettings(name="front", near_m=5, far_m=1)
