"""Simulated leaks, judged by the logs that they leave."""

import numpy as np
import pytest

from sensorscape import InputError, LeakSettings, SensorscapeWarning, open_gas_logs, simulate_leak
from sensorscape.sim.gas.gaden.text_grids import read_occupancy
from sensorscape.sim.gas.gaden.wind_files import read_wind_input
from sensorscape.sim.gas.simulator.sites import Site

from support import files_in, gas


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
