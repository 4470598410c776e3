import json

import numpy as np
import pytest

from sensorscape import open_gas_logs, open_recording

from support.commands import facts_of, sensorscape
from support.gas import PEAK_PPM, PUFF, write_logs


def test_info_describes_every_simulation(gaden):
    found = {
        f["name"]: f for f in facts_of("gas", "info", gaden / "v3_central_obstacle")["simulations"]
    }
    assert len(found) == 8 and found["dense"]["filaments"] == 4597
    assert found["sim1"]["times_s"] == pytest.approx([0, 67.1], abs=0.01)


def test_probe_answers_in_the_order_asked(gaden, tmp_path):
    theirs = np.genfromtxt(gaden / "v2_6_lab/reference.csv", delimiter=",", names=True)[::-7]
    np.savetxt(tmp_path / "in.csv", theirs, delimiter=";", header=";".join(theirs.dtype.names))
    facts_of(
        "gas", "probe", gaden / "v2_6_lab", "--points", "in.csv", "--out", "out.csv", cwd=tmp_path
    )
    ours = np.genfromtxt(tmp_path / "out.csv", delimiter=",", names=True)
    assert ours.dtype.names == theirs.dtype.names[:8]
    for name in ours.dtype.names:
        np.testing.assert_allclose(ours[name], theirs[name], rtol=1e-4)


@pytest.mark.blender
def test_exports_put_the_gas_where_it_is(tmp_path):
    from sensorscape.stage.runtime.environment import bundled_module

    place_m = (1.125, -0.625, 0.375)  # a cell's centre
    logs = write_logs(tmp_path / "logs", [[], [(*place_m, PUFF[3])]], wind=(1, 2, 3))
    for kind in ("vdb", "npy"):
        assert (
            facts_of("gas", "export", logs, "--to", kind, "--first", 1, "--out", tmp_path / kind)[
                "logs"
            ]
            == 1
        )
    (source,) = json.loads((tmp_path / "npy/grids.json").read_text())["sources"]
    cells = np.load(tmp_path / "npy" / source["files"][0])
    peak = np.array(np.unravel_index(cells.argmax(), cells.shape))[::-1]
    assert source["corner_m"] + (peak + 0.5) * source["voxel_m"] == pytest.approx(place_m)
    assert source["times_s"] == [1]
    for name, value in {"density": PEAK_PPM, "wind": (1, 2, 3)}.items():
        grid = bundled_module("openvdb").read(str(tmp_path / "vdb/methane_000001.vdb"), name)
        voxel = grid.transform.worldToIndexCellCentered(place_m)
        assert grid.getConstAccessor().getValue(voxel) == pytest.approx(value)


SCENARIO = """
[[gas]]
logs = "leak"
start_s = 3

[[rig]]
name = "post"
waypoints_m = [[0.3, 0, 1]]

[[rig.pid]]
name = "nose"
"""


@pytest.mark.blender
def test_a_simulated_leak_is_built_baked_and_recorded(tmp_path):
    (tmp_path / "leak.toml").write_text('gas = "Ethanol"\nduration_s = 4\n')
    (tmp_path / "scenario.toml").write_text(SCENARIO)
    assert facts_of("gas", "simulate", "leak.toml", "--out", "leak", cwd=tmp_path)["logs"] == 9
    facts_of("build", "scenario.toml", "--out", "site.blend", "--bake-gas", cwd=tmp_path)
    assert list(tmp_path.glob("site_gas/*.vdb"))
    for written in (10, 0):
        assert (
            facts_of("run", "site.blend", "--out", "out", cwd=tmp_path)["samples_written"]
            == written
        )
    (log,) = open_gas_logs(tmp_path / "leak")
    expected = [log.ppm([0.3, 0, 1], number)[0] for number in (6, 7)]
    found = open_recording(tmp_path / "out")["post/nose"].table["true_ppm"]
    assert min(expected) > 1 and found == pytest.approx(np.repeat(expected, 5), rel=1e-5)

    (log.path(8)).unlink()
    assert "other inputs" in sensorscape("run", "site.blend", "--out", "out", cwd=tmp_path).stderr


def test_a_damaged_log_stops_an_export_and_leaves_nothing(tmp_path):
    (write_logs(tmp_path / "logs", [[PUFF]] * 3) / "result/iteration_2").write_bytes(b"x")
    result = sensorscape("gas", "export", "logs", "--to", "npy", "--out", "grids", cwd=tmp_path)
    assert (
        result.returncode == 2
        and "iteration_2" in result.stderr
        and "Traceback" not in result.stderr
    )
    assert [path.name for path in tmp_path.iterdir()] == ["logs"]
