"""Simulated leaks, judged by the logs that they leave."""

import re
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest
import yaml

from sensorscape import InputError, LeakSettings, SensorscapeWarning, open_gas_logs, simulate_leak
from sensorscape.sim.base.steps import Stopped
from sensorscape.sim.gas.gaden.text_grids import read_occupancy
from sensorscape.sim.gas.gaden.wind_files import read_wind_input
from sensorscape.sim.gas.simulator.sites import Site
from sensorscape.sim.mesh.text_formats import ascii_stl

from support import files_in, gas
from support.cfd import box


def last_field(folder, **leak):
    result = simulate_leak(LeakSettings(**leak), folder)
    (log,) = open_gas_logs(folder)
    assert len(log.iterations) == result.logs
    return log.field(log.iterations[-1]), log.times_s[-1], result


def room(folder, states):
    (folder / "room.csv").write_text(gas.occupancy(states))
    return {"occupancy": folder / "room.csv", "source_m": (-2, 0, 0)}


def closed():
    return np.pad(np.zeros(np.subtract(gas.SHAPE, 2), int), 1, constant_values=1)


def test_the_gas_in_the_air_is_the_gas_released(tmp_path):
    field, time_s, result = last_field(tmp_path, source_m=(0, 0, 5), duration_s=10, peak_ppm=50)
    released_ppm_m3 = 20 * (time_s + 0.1) * 50 * (2 * np.pi) ** 1.5 * 0.1**3
    within_3_sigma = 0.97071
    in_air_ppm_m3 = field.voxels_ppm(0.08).sum(dtype=float) * 0.08**3
    assert in_air_ppm_m3 == pytest.approx(released_ppm_m3 * within_3_sigma, rel=0.002)
    assert result.released_mol == result.present_mol == pytest.approx(released_ppm_m3 * gas.AIR)


def test_a_release_spreads_as_the_gaussian_puff(tmp_path):
    """The 20,000 filaments of the first step are one puff. They come first in the log."""
    field, time_s, _ = last_field(
        tmp_path, source_m=(0, 0, 5), wind_m_s=(1, -0.5, 0), buoyancy=False, duration_s=4,
        step_s=0.5, save_interval_s=3.9, filaments_per_s=40_000,
        diffusivity_m2_s=0.02, growth_m2_s=0.01,
    )  # fmt: skip
    first, age_s = field.frame.filaments[:20_000], time_s + 0.25
    offsets_m = first[:, :3] - (0, 0, 5) - np.multiply((1, -0.5, 0), age_s)
    assert np.abs(offsets_m.mean(axis=0)).max() < 0.01
    own_m2 = (first[:, 3] ** 2).mean()
    released_over_a_step_m2 = np.array([1, 0.25, 0]) * 0.5**2 / 12
    expected_m2 = 0.1**2 + (0.01 + 2 * 0.02) * age_s + released_over_a_step_m2
    np.testing.assert_allclose(offsets_m.var(axis=0) + own_m2, expected_m2, rtol=0.03)
    assert np.mean(offsets_m[:, 2] ** 4) / offsets_m[:, 2].var() ** 2 == pytest.approx(3, abs=0.15)


def test_a_steady_plume_is_the_gaussian_plume(tmp_path):
    field, _, _ = last_field(
        tmp_path, source_m=(0, 0, 5), wind_m_s=(2, 0, 0), buoyancy=False, duration_s=8,
        save_interval_s=7.5, filaments_per_s=10_000, sigma_m=0.3, growth_m2_s=0.02,
        diffusivity_m2_s=0.01,
    )  # fmt: skip
    x, y = np.meshgrid([4, 8, 12], [0, 0.3, -0.5])
    variance_m2, ppm_m3_s = 0.3**2 + 0.04 * x / 2, 10_000 * 20 * (2 * np.pi) ** 1.5 * 0.3**3
    expected = ppm_m3_s / (2 * np.pi * 2 * variance_m2) * np.exp(-(y**2) / (2 * variance_m2))
    found = field.ppm(np.column_stack([x.ravel(), y.ravel(), np.full(9, 5)]))
    np.testing.assert_allclose(found, expected.ravel(), rtol=0.05)


@pytest.mark.parametrize(("name", "sign"), [("hydrogen", 1), ("butane", -1)])
def test_light_gas_rises_and_heavy_gas_sinks(tmp_path, name, sign):
    field, _, _ = last_field(
        tmp_path, gas=name, source_m=(0, 0, 5), duration_s=3, diffusivity_m2_s=0
    )
    assert (sign * (field.frame.filaments[:, 2] - 5) > 0).all()


def test_no_gas_passes_a_thin_wall_in_a_gale(tmp_path):
    states = closed()
    states[:, :, 16] = 1
    field, _, result = last_field(
        tmp_path / "out", **room(tmp_path, states), wind_m_s=(30, 1, 0), duration_s=5
    )
    x, y, *_ = field.frame.filaments.T
    assert result.left_mol == 0 and x.max() <= 0 and y.max() > 2.5  # it slides along the wall


def test_gas_leaves_through_outlets_and_open_sides(tmp_path):
    states = closed()
    states[1:-1, 1:-1, -1] = 2
    for name, site in {
        "room": room(tmp_path, states),
        "outdoors": {"high_m": (5.75, 5, 5)},
    }.items():
        field, _, result = last_field(
            tmp_path / name, **site, wind_m_s=(2, 0, 0), buoyancy=False, duration_s=10
        )
        assert len(field.frame.filaments) == pytest.approx(20 * 5.75 / 2, abs=3)
        assert result.present_mol + result.left_mol == pytest.approx(result.released_mol)


def test_cfd_winds_play_in_the_order_of_their_numbers(tmp_path):
    for number, speed in {1: 1, 2: 2, 10: 3}.items():
        rows = "".join(f"{speed},0,0,{x},{y},{z}\n" for x, y, z in ((-4, -9, 0), (24, 9, 9)))
        (tmp_path / f"wind_{number}.csv").write_text(
            f'"U:0","U:1","U:2","Points:0","Points:1","Points:2"\n{rows}'
        )
    last_field(
        tmp_path / "out", wind=str(tmp_path / "wind_*.csv"), wind_loop=True, cell_m=1,
        step_s=0.125, save_interval_s=0.95, duration_s=4,
    )  # fmt: skip
    (log,) = open_gas_logs(tmp_path / "out")
    assert [log.wind_m_s([20, 8, 9], n)[0, 0] for n in log.iterations] == [1, 2, 3, 1, 2]


def test_the_seed_decides_and_a_refusal_leaves_nothing(tmp_path):
    for name, seed in {"a": 1, "b": 1, "c": 2}.items():
        simulate_leak(LeakSettings(duration_s=1, cell_m=1, seed=seed), tmp_path / name)
    first = files_in(tmp_path / "a")
    assert first == files_in(tmp_path / "b") != files_in(tmp_path / "c")
    with pytest.raises(InputError, match=r"a: .*empty"):
        simulate_leak(LeakSettings(), tmp_path / "a")
    with pytest.raises(InputError, match=r"source_m: .* outside the site"):
        simulate_leak(LeakSettings(source_m=(99, 0, 0)), tmp_path / "d")
    assert files_in(tmp_path / "a") == first and len(list(tmp_path.iterdir())) == 3


def test_models_make_the_cells_that_gaden_makes(gaden):
    project = gaden / "v3_central_obstacle"
    walls = [project / f"cad_models/10x6_{name}.stl" for name in ("walls", "central_obstacle")]
    doors = str(project / "cad_models/*door*.stl")
    site = Site.of(LeakSettings(walls=walls, outlets=doors, source_m=(1, 1, 1), cell_m=0.1))
    grid, theirs = read_occupancy(next(project.rglob("OccupancyGrid3D.csv")))
    assert site.grid.matches(grid)
    # The faces lie between cells, where rounding decides for GADEN. The room is 10 × 6 × 2.5 m.
    is_free = site.states == 0
    assert is_free[theirs == 0].all() and (site.states == 2).any()
    assert is_free[10, 10].sum() == 100 and is_free[10, :, 20].sum() == 60


def test_gadens_wind_inputs_read(gaden):
    inputs = gaden / "wind_inputs"
    grid, states = read_occupancy(inputs / "split_binary/OccupancyGrid3D.csv")
    split = read_wind_input(next(inputs.glob("split_binary/*_U")), grid, states == 0)
    layer = inputs / "central_obstacle_1ms_slice.csv"
    rows = np.loadtxt(layer, delimiter=",", skiprows=1)
    rows = rows[grid.look_up(states, rows[:, 3:]) == 0]
    with pytest.warns(SensorscapeWarning, match="less than half of the site"):
        spread = read_wind_input(layer, grid, states == 0)
    for wind_m_s in (split, spread):
        np.testing.assert_allclose(grid.look_up(wind_m_s, rows[:, 3:]), rows[:, :3], atol=1e-5)


def test_an_obstacle_can_stand_in_an_open_site(gaden):
    obstacle = gaden / "v3_central_obstacle/cad_models/10x6_central_obstacle.stl"
    site = Site.of(LeakSettings(walls=obstacle, open_site=True))
    assert site.grid.cells == (120, 80, 40) and 0 < site.states.mean() < 0.01


@pytest.mark.parametrize("step_s", [0.01, 0.125, 0.7, 1.5, 2.9, 3, 3.1, 100])
def test_the_source_releases_its_rate_times_the_duration_whatever_the_step(tmp_path, step_s):
    leak = {"duration_s": 3, "step_s": step_s, "save_interval_s": 0, "cell_m": 2}
    with pytest.warns(SensorscapeWarning, match="step of 3 s") if step_s > 3 else nullcontext():
        field, _, result = last_field(tmp_path, **leak, source_m=(0, 0, 5))
    assert len(field.frame.filaments) == 3 * 20
    ppm_m3 = 3 * 20 * 20 * (2 * np.pi) ** 1.5 * 0.1**3
    assert result.released_mol == pytest.approx(ppm_m3 * gas.AIR)


@pytest.mark.parametrize(
    ("leak", "text"),
    [
        ({"duration_s": 1e5, "step_s": 0.01}, r"steps and [\d,]+ logs may take up to \d"),
        ({"duration_s": 1e4, "step_s": 0.003, "save_interval_s": 99}, "32-bit clock"),
        ({"duration_s": 20, "filaments_per_s": 1e6}, "may take up to"),
        ({"save_interval_s": 100}, "save_interval_s: .* after 0.1 of its 30 s"),
        ({"save_interval_s": 19.95}, "save_interval_s: .* after 20.1 of its 30 s"),
        ({"wind_m_s": (200, 0, 0), "step_s": 1}, "step_s: the wind carries gas out"),
        ({"cell_m": 1000}, "cell_m: one cell"),
        ({"sigma_m": 100}, "sigma_m: is larger than the site"),
        ({"source_size_m": (1, 500, 1)}, "source_size_m: is larger than the site"),
    ],
)
def test_absurd_values_are_named_before_the_first_step(tmp_path, leak, text):
    def stop(*_):
        raise Stopped

    with pytest.warns(SensorscapeWarning) as caught, pytest.raises(Stopped):
        simulate_leak(LeakSettings(**{"cell_m": 2} | leak), tmp_path / "out", step_progress=stop)
    assert any(re.search(text, str(warning.message)) for warning in caught)


def test_a_disk_that_does_not_tell_its_size_is_not_taken_for_full(tmp_path, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(total=0, free=0))
    assert simulate_leak(LeakSettings(duration_s=2), tmp_path / "logs").logs > 1


def test_a_run_that_no_disk_holds_is_refused(tmp_path):
    leak = {"duration_s": 1e5, "filaments_per_s": 200, "save_interval_s": 0}
    with pytest.raises(InputError, match=r"logs and the wind need about 1\d\d,\d\d\d.\d GB"):
        simulate_leak(LeakSettings(**leak, **room(tmp_path, closed())), tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["room.csv"]


def test_progress_is_reported_between_logs_too(tmp_path):
    logs, steps = [], []
    leak = LeakSettings(duration_s=4, step_s=0.125, save_interval_s=3.9, cell_m=2)
    simulate_leak(
        leak, tmp_path, lambda *n: logs.append(n), step_progress=lambda *n: steps.append(n)
    )
    assert logs == [(1, 2), (2, 2)] and steps == [(done, 33) for done in range(34)]


def test_a_project_has_what_gadens_player_reads(tmp_path):
    """The keys are those that `PlaybackSceneMetadata::ReadFromYAML` of gaden_core 3.1 reads."""
    (folder := tmp_path / "site [1]").mkdir()
    solids = {"a": box((1, 1, 1), (3, 0, 1)), "b": box((1, 1, 1), (6, 0, 1))}
    (folder / "huts.stl").write_text(ascii_stl(solids))
    leak = LeakSettings(walls=folder / "*.stl", open_site=True, duration_s=2, cell_m=1)
    result = simulate_leak(leak, tmp_path / "out")
    (path,) = tmp_path.glob("out/environment_configurations/*/scenes/*.yaml")
    scene = yaml.safe_load(path.read_text())
    assert scene["playback_initial_iteration"] == 0
    assert scene["playback_loop"] == {"loop": False, "from": 0, "to": result.logs - 1}
    (entry,) = scene["simulations"]
    results = path.parents[1] / "simulations" / entry["sim"] / "result"
    assert len(entry["gas_color"]) == 3 and (results / f"iteration_{result.logs - 1}").is_file()
    assert len(open_gas_logs(path)[0].iterations) == result.logs
    model = (tmp_path / "out/cad_models/huts.stl").read_bytes()
    assert not model.startswith(b"solid") and len(model) == 84 + 50 * 24
