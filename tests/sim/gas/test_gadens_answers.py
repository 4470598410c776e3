"""Logs that GADEN wrote, against the numbers that GADEN computed from them."""

import ctypes.util
import os
import warnings

import numpy as np
import pytest

from sensorscape import GasSettings, SensorscapeWarning, open_gas_logs
from sensorscape.sim.gas.gaden.folders import find_runs
from sensorscape.sim.gas.logs import GasLog
from sensorscape.sim.gas.plumes import open_plumes

from support import require

pytestmark = pytest.mark.filterwarnings("ignore:.*v1_public_2022.*gaps")  # it is an excerpt

ROOM = "v3_central_obstacle/environment_configurations/config1"
TABLES = {
    **{
        f"{name}/reference.csv": name
        for name in ("v1_dynamic_wind", "v1_public_2022", "v2_4_lab", "v2_6_lab")
    },
    **{f"{name}/reference/sim1.csv": name for name in ("v3_lab_walls", "v3_dynamic_wind")},
    **{
        f"v3_central_obstacle/reference/{name}.csv": f"{ROOM}/simulations/{name}"
        for name in ("sim1", "methane_box", "dense", "precomputed", "early_3_0")
    },
}


def table(path):
    return np.genfromtxt(path, delimiter=",", names=True)


def by_iteration(rows):
    for iteration in np.unique(rows["iteration"]):
        expected = rows[rows["iteration"] == iteration]
        yield int(iteration), np.column_stack([expected[axis] for axis in "xyz"]), expected


@pytest.mark.parametrize("name", TABLES)
def test_every_row_of_a_reference_table_matches(gaden, name):
    (log,) = open_gas_logs(gaden / TABLES[name])
    rows = table(gaden / name)
    assert np.count_nonzero(rows["ppm"]) > 100
    # The players up to 2.5 read the wind one cell too high on every axis.
    shift_m = log.grid.cell_m if log.first.generation in ("1", "2.4") else 0
    for iteration, points_m, expected in by_iteration(rows):
        np.testing.assert_allclose(log.ppm(points_m, iteration), expected["ppm"], rtol=1e-4)
        wind_m_s = np.column_stack([expected[f"wind_{axis}"] for axis in "uvw"])
        np.testing.assert_allclose(log.wind_m_s(points_m + shift_m, iteration), wind_m_s, rtol=1e-4)


def test_a_filled_grid_matches(gaden):
    (log,) = open_gas_logs(gaden / ROOM / "simulations" / "sim1")
    theirs = np.load(next(gaden.rglob("sim1_iteration_120_grid_ppm.npy")))
    np.testing.assert_allclose(log.field(120).voxels_ppm(), theirs, rtol=1e-4)


def test_every_log_of_every_set_opens(gaden):
    runs = [run for run in find_runs(gaden) if "v3_libbsc" not in run.results.parts]
    generations = set()
    for log in map(GasLog, runs):
        for iteration in log.iterations:
            assert np.isfinite(log.wind_cells_m_s(iteration)).all()
        assert log.field(log.iterations[-1]).voxels_ppm().max() > 0.01
        generations.add(log.first.generation)
    assert len(runs) == 17
    assert generations == {"text 2017", "text 2019", "1", "2.4", "2.6", "3.0"}


def test_libbsc_logs_match(gaden):
    library = os.environ.get("SENSORSCAPE_LIBBSC") or ctypes.util.find_library("bsc")
    require(library, "needs libbsc: run .ci/build-libbsc FILE.so, and set SENSORSCAPE_LIBBSC to it")
    (log,) = open_gas_logs(gaden / "v3_libbsc")
    with pytest.warns(SensorscapeWarning, match="not stopped by walls"):
        for iteration, points_m, expected in by_iteration(table(gaden / "v3_libbsc/reference.csv")):
            np.testing.assert_allclose(log.ppm(points_m, iteration), expected["ppm"], rtol=1e-4)


def test_times_drift_as_the_simulators_clock_did(gaden):
    tables = list(gaden.rglob("save_times.csv"))
    assert len(tables) == 9
    for path in tables:
        (log,), rows = open_gas_logs(path.parent), table(path)
        np.testing.assert_allclose(log.times_s, rows["time_s"][log.iterations], rtol=1e-7)


def test_damaged_bounds_are_recovered(gaden):
    (log,) = open_gas_logs(gaden / "v1_bad_bounds")
    header = (gaden / "v1_bad_bounds/OccupancyGrid3D.csv").read_text().splitlines()[:2]
    bounds_m = [[float(number) for number in line.split()[1:]] for line in header]
    np.testing.assert_allclose([log.grid.low_m, log.grid.high_m], bounds_m, atol=1e-5)


def test_text_logs_hold_the_wind_that_they_were_given(gaden):
    (old,), (new,) = (open_gas_logs(gaden / name) for name in ("ascii_2017", "ascii_2019"))
    text = (gaden / "ascii_2019/wind_simulations/wind_0.csv_U").read_text().replace(";", "")
    nx, ny, nz = new.grid.cells
    given = np.array(text.split(), float).reshape(nz, nx, ny).transpose(0, 2, 1)
    for log in (old, new):
        found = log.wind_cells_m_s(log.iterations[-1])[..., 0]
        is_free = log.walls.blocked == 0
        np.testing.assert_allclose(found[is_free], given[is_free], atol=1.1e-3)
    assert old.iterations[0] == -1 and not old.field(-1).voxels_ppm().any()


def test_a_project_plays_its_scene_file(gaden):
    with warnings.catch_warnings(action="error"):
        first, second = open_plumes(GasSettings(logs=gaden / "v3_central_obstacle", loop=True))
    assert [(p.log.gas, p.color) for p in (first, second)] == [
        ("ethanol", (0, 1, 0)),
        ("methane", (1, 0.4, 0)),
    ]
    played = [first.iteration_at(time_s) for time_s in np.arange(0, 110, 0.1)]
    assert list(dict.fromkeys(played)) == list(range(121))
    assert played[played.index(120) + 7] == 60 and min(played[700:]) == 60
    assert len(first.log.run.models()) == 4
