import csv
import json
import shutil

import pytest

import sensorscape as ss

from support import files_in
from support.commands import facts_of, write_small_scenario


def test_variations_give_recordings_with_an_index_and_a_sheet(tmp_path):
    source = write_small_scenario(tmp_path)
    varied = """
[[rig.camera]]
name = "eye"
size_px = [32, 24]
rate_hz = 1
samples = 2
denoise = false

[variations]
count = 3
sun_elevation_deg = [0, 60]
cloud_cover = [0, 1]
density = [0.2, 2]
shift_m = [2, 2, 0]
path = [{ rig = "cart", waypoints_m = [[0, -9, 2]] }, { rig = "cart", waypoints_m = [[0, 9, 2]] }]
split = [2, 1, 1]
"""
    source.write_text(text := source.read_text() + varied)
    facts = facts_of("run", source, "--out", out := tmp_path / "out", "--workers=2")
    assert facts["complete"] and facts["samples_written"] == 9 and ss.verify(out)
    source.write_text(text.replace("count = 3", "count = 4"))
    assert facts_of("run", source, "--out", out, "--shard=1/2")["samples_written"] == 3
    rows = list(csv.DictReader((out / "index.csv").read_text().splitlines()))
    assert [row["split"] for row in rows] == ["train", "validation", "test", "train"]
    assert (out / "contact_sheet.html").read_text().count("<img") == 4
    for row in rows:
        recording = ss.open_recording(out / row["folder"])
        settings, (x, y, _) = recording.manifest["settings"], json.loads(row["shift_m"])
        start = x, y + (-9, 9)[json.loads(row["paths"])["cart"]]
        assert recording.trajectory("cart").matrices[0, :2, 3] == pytest.approx(start, abs=1e-5)
        assert settings["seed"] == 3 + int(row["folder"]) and settings["cloud_cover"] == float(
            row["cloud_cover"]
        )
        assert settings["vegetation"][0]["density"] == pytest.approx(0.2 * float(row["density"]))


@pytest.fixture
def vary(scene, tmp_path):
    """Writes a scenario with these variations, and gives its path."""
    source = write_small_scenario(tmp_path)
    plain = source.read_text()

    def write(lines, seed=3):
        source.write_text(f"{plain.replace('seed = 3', f'seed = {seed}')}\n[variations]\n{lines}")
        return source

    return write


def test_a_shard_of_new_recordings_alone_refuses_changed_inputs(vary, tmp_path):
    ss.run(vary("count = 1\ndensity = [0.5, 1]"), out := tmp_path / "out")
    before, last = files_in(out), ss.FarmSettings(shard="1/2")
    with pytest.raises(ss.InputError, match=r"changed: the variations\."):
        ss.run(vary("count = 2\ndensity = [1, 2]"), out, last)
    with pytest.raises(ss.InputError, match=r"changed: seed\."):
        ss.run(vary("count = 2\ndensity = [0.5, 1]", seed=4), out, last)
    assert files_in(out) == before


def test_overwriting_leaves_no_old_recording_and_a_failing_one_stops_no_other(vary, tmp_path):
    ss.run(vary("count = 4"), out := tmp_path / "out")
    source = vary("count = 3\nshift_m = [0, 30, 0]", seed=9)
    with pytest.raises(ss.InputError, match=r"no ground .* variation 0000\d, whose paths"):
        ss.estimate_run(source, out, overwrite=True)
    result = ss.run(source, out, overwrite=True)
    seeds = [
        json.loads(path.read_text())["settings"]["seed"] for path in out.glob("*/manifest.json")
    ]
    assert seeds == [11] and len(result.failures) == 2  # the first two leave the map
    assert not result.is_complete and not ss.verify(out)


def test_a_lost_index_is_written_anew_and_a_changed_one_is_pointed_out(vary, tmp_path):
    ss.run(source := vary("count = 2"), out := tmp_path / "out")
    before = files_in(out)
    (out / "index.csv").unlink()
    assert ss.verify(out).missing == ["index.csv"]
    (out / "index.json").unlink()
    shutil.rmtree(out / "00001")
    assert ss.run(source, out).samples_kept and files_in(out) == before
    with pytest.raises(ss.InputError, match=r"holds variations\. Give one"):
        ss.open_recording(out)
    with pytest.warns(ss.SensorscapeWarning) as notes:
        ss.run(vary("count = 1\nsplit = [0, 0, 1]"), out)
    text = " ".join(str(note.message) for note in notes)
    assert "another split" in text and "leave the index" in text
