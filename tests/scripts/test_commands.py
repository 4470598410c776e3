"""The commands, each in a process of its own."""

import json
import subprocess
import sys

import laspy
import numpy as np
import pytest

from sensorscape import open_recording

from support import ROOT, files_in
from support.commands import SMALL_SCENARIO, facts_of, sensorscape, write_small_scenario
from support.rasters import CORNER, ramp, write_raster

pytestmark = pytest.mark.blender


@pytest.fixture
def scenario(tmp_path):
    return write_small_scenario(tmp_path)


def samples_in(folder):
    return {path: data for path, data in files_in(folder).items() if path.parts[0] == "cart"}


def test_a_built_scene_records_as_its_scenario_does_on_any_number_of_threads(
    scenario, tmp_path, monkeypatch
):
    built = facts_of("build", scenario, "--out", tmp_path / "site.blend")
    assert built["terrain"]["size_m"] == pytest.approx([60, 40])
    assert built["terrain"]["elevation_m"] == pytest.approx([46.2, 52.9])
    assert 15 < built["plants"] < 45

    for source, threads in ((scenario, "1"), (tmp_path / "site.blend", "3")):
        monkeypatch.setenv("SENSORSCAPE_THREADS", threads)
        facts = facts_of("run", source, "--out", tmp_path / threads)
        assert (facts["samples_written"], facts["samples_kept"]) == (2, 0)
    assert facts["backend"] == open_recording(tmp_path / "1").manifest["backend"]
    assert samples_in(tmp_path / "1") == samples_in(tmp_path / "3") != {}


def test_running_again_adds_what_is_missing_and_spares_a_different_recording(scenario, tmp_path):
    out = tmp_path / "out"
    facts_of("run", scenario, "--out", out)
    whole = files_in(out)
    (out / "cart" / "top" / "000001.npz").unlink()
    facts = facts_of("run", scenario, "--out", out)
    assert (facts["samples_written"], facts["samples_kept"]) == (1, 1)
    assert files_in(out) == whole

    write_raster(tmp_path / "heights.tif", ramp() / 20, cell=2)
    assert sensorscape("run", scenario, "--out", out).returncode == 2
    assert files_in(out) == whole
    assert facts_of("run", scenario, "--out", out, "--overwrite")["samples_written"] == 2


def test_scan_writes_ground_points_in_map_coordinates(tmp_path):
    scenario = write_small_scenario(tmp_path, '[terrain]\nelevation = "heights.tif"')
    out = tmp_path / "scan.laz"
    facts = facts_of("scan", scenario, "--lidar", "os1_128", "--at=-5,0,2", "--ideal", "--out", out)
    x, y, z = (laspy.read(out).xyz - (*CORNER, 0)).T
    assert facts["rays"] == 128 * 1024 and facts["points"] == len(z) > 10_000
    inner = (x > 1) & (x < 59) & (y < -1) & (y > -39)
    assert np.allclose(z[inner], (50 + (x - 1) / 20 + (y + 1) / 10)[inner], rtol=0, atol=1e-3)


def test_the_manifest_names_the_gpu_and_a_software_one_is_pointed_out(scenario, tmp_path, adapter):
    facts = facts_of("run", scenario, "--out", tmp_path / "out", "--backend", "gpu")
    recording = open_recording(tmp_path / "out")
    assert recording.manifest["backend"] == "gpu" and len(recording["cart/top"][1].range) > 1000
    assert adapter.info["device"] in recording.manifest["device"]
    assert len(facts["warnings"]) == (adapter.info["adapter_type"] == "CPU")


def test_doctor_finds_all_well():
    facts = facts_of("doctor")
    assert facts["ok"] and "Embree" in facts["checks"]["rays"]["detail"]


def test_the_loose_script_passes_arguments_and_exit_status(tmp_path):
    command = [sys.executable, ROOT / "scripts" / "run.py", "--", "run", "gone.toml", "--out", "o"]
    result = subprocess.run([*command, "--json"], capture_output=True, text=True, cwd=tmp_path)
    assert result.returncode == 2 and "gone.toml" in json.loads(result.stdout)["error"]


def changed(old, new):
    def break_input(folder):
        assert old in SMALL_SCENARIO
        (folder / "scenario.toml").write_text(SMALL_SCENARIO.replace(old, new))

    return break_input


def cut_short(folder):
    path = folder / "heights.tif"
    path.write_bytes(path.read_bytes()[:900])


def far_imagery(folder):
    write_raster(folder / "far.tif", np.ones((3, 9, 9), np.uint8), corner=(600_000, 5_000_000))
    changed("[terrain]", '[terrain]\nimagery = "far.tif"')(folder)


def other_work(folder):
    (folder / "out").mkdir()
    (folder / "out" / "thesis.txt").write_text("Chapter 1")


BAD_INPUT = {
    "heights.tif: no such file": lambda folder: (folder / "heights.tif").unlink(),
    "heights.tif: cannot be read as a map": cut_short,
    "far.tif: does not overlap": far_imagery,
    "scenario.toml: sead: unknown key. Did you mean 'seed'": changed("seed", "sead"),
    "scenario.toml: vegetation[1].density: is 20": changed("density = 0.2", "density = 20"),
    "scenario.toml: Rig 'cart': there is no ground under": changed("[5, 0, 2]", "[500, 0, 2]"),
    "out: holds other files": other_work,
}


@pytest.mark.parametrize("message", BAD_INPUT)
def test_bad_input_exits_with_2_and_one_message_and_writes_nothing(scenario, tmp_path, message):
    BAD_INPUT[message](tmp_path)
    before = files_in(tmp_path)
    result = sensorscape("run", scenario, "--out", tmp_path / "out")
    (error_line,) = (line for line in result.stderr.splitlines() if not line.startswith("Building"))
    assert result.returncode == 2 and result.stdout == ""
    assert error_line.startswith("error: ") and message in error_line
    assert files_in(tmp_path) == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("biuld", "Did you mean 'build'"),
        ("build scenario.toml", "required: --out"),
        ("build scenario.toml --out heights.tif", "Use .blend"),
        ("scan scenario.toml --at=1,2 --out a.ply", "is not a place"),
        ("scan scenario.toml --at=1,2,3 --lidar vlp61 --out a.ply", "Did you mean 'vlp16'"),
        ("run scenario.toml --out out --backend embre", "Did you mean 'embree'"),
        ("demo --out .", "holds other work"),
    ],
)
def test_bad_arguments_are_refused_before_any_work(scenario, tmp_path, arguments, message):
    before = files_in(tmp_path)
    result = sensorscape(*arguments.split(), "--json", cwd=tmp_path)
    assert result.returncode == 2 and message in json.loads(result.stdout)["error"]
    assert files_in(tmp_path) == before


def test_a_streamed_scene_bakes_a_region_and_notices_a_changed_map(tmp_path):
    text = SMALL_SCENARIO.replace("[terrain]", "[terrain]\nstreamed = true")
    scenario, blend = write_small_scenario(tmp_path, text), tmp_path / "site.blend"
    built = facts_of("build", scenario, "--out", blend, "--bake-plants=1,-20,20,20")
    assert built["streamed_layers"] == ["forest"] and 5 < built["plants"] < 25  # half of them
    assert facts_of("run", blend, "--out", tmp_path / "out")["samples_written"] == 2
    write_raster(tmp_path / "heights.tif", ramp() / 10 + np.eye(20, 30, 15), cell=2)
    refused = sensorscape("run", blend, "--out", tmp_path / "out")
    assert refused.returncode == 2 and "other inputs" in refused.stderr
    write_raster(tmp_path / "heights.tif", ramp() / 10 - 30, cell=2)
    assert "no longer fits" in sensorscape("run", blend, "--out", tmp_path / "new").stderr
