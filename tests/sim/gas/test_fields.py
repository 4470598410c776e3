"""Points, lattices and columns, against formulas and against each other."""

import zlib

import numpy as np
import pytest

from sensorscape import open_gas_logs
from sensorscape.sim.gas.concentration.puffs import merged

from support import gas
from support.gas import PEAK_PPM, PUFF, puff_column_ppm_m, write_logs


@pytest.fixture(params=[3, 5], ids=["3 sigma", "5 sigma"])
def field_of(request, tmp_path):
    """Makes a field of filaments in a generation with this cut-off."""

    def make(filaments, states=None):
        write_logs(tmp_path, [filaments], states=states)
        if request.param == 5:
            (tmp_path / "result/iteration_0").write_bytes(zlib.compress(gas.version_2(filaments)))
        return open_gas_logs(tmp_path)[0].field(0)

    make.cut_off = request.param
    return make


def cluttered(field_of):
    random = np.random.default_rng(0)
    states = (random.random(gas.SHAPE) < 0.01).astype(int)
    states[:, :16, 15:17] = 1
    places_m = random.uniform(gas.LOW, gas.HIGH, (200, 3))
    return field_of(np.column_stack([places_m, random.uniform(0.08, 0.6, 200)]), states)


def test_a_filament_is_a_gaussian_up_to_the_cut_off(field_of):
    sigmas = np.linspace(0.01, 6, 50)
    expected = PEAK_PPM * np.exp(-(sigmas**2) / 2) * (sigmas < field_of.cut_off)
    found = field_of([PUFF]).ppm(PUFF[3] * sigmas[:, None] * [0.8, -0.6, 0])
    np.testing.assert_allclose(found, expected, rtol=1e-5)


def test_a_column_is_the_integral_of_the_cut_off_gaussian(field_of):
    field, misses_m = field_of([PUFF]), np.linspace(0, 2.1, 40)
    origins_m = np.array([-40, -30, 0]) + misses_m[:, None] * [-0.6, 0.8, 0]
    directions = np.tile([0.8, 0.6, 0], (40, 1))
    expected = puff_column_ppm_m(misses_m, cut_off=field_of.cut_off)
    for length_m, share in ((1e5, 1), (50, 0.5), (40, 0)):
        found = field.column_ppm_m(origins_m, directions, np.full(40, length_m))
        np.testing.assert_allclose(found, share * expected, rtol=1e-5, atol=1e-9)


def test_a_wall_hides_a_filament(field_of):
    states = np.zeros(gas.SHAPE, int)
    states[:, :, 17:20] = 1  # from x = 0.25 to 1
    field = field_of([PUFF], states)
    found = field.ppm(np.array([[-1.1, 0, 0], [0.5, 0, 0], [1.1, 0, 0], [9, 0, 0]]))
    assert found[0] > 0.4 and not found[1:].any()
    assert field.column_ppm_m([[1.1, -9, 0]], [[0, 1, 0]], [99]) == 0


@pytest.mark.parametrize("voxel_m", [None, 0.17])
def test_a_lattice_holds_what_its_points_give(field_of, voxel_m):
    field = cluttered(field_of)
    z, y, x = np.meshgrid(*field.voxels(voxel_m).centres_m()[::-1], indexing="ij")
    expected = field.ppm(np.stack([x, y, z], axis=-1).reshape(-1, 3))
    np.testing.assert_allclose(field.voxels_ppm(voxel_m).ravel(), expected, rtol=1e-5, atol=1e-9)


def columns_and_sums(field):
    random = np.random.default_rng(1)
    directions = random.normal(size=(30, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    origins_m, steps_m = random.uniform(-1.5, 1.5, (30, 3)), np.arange(0.001, 6, 0.002)
    points_m = origins_m[:, None] + steps_m[:, None] * directions[:, None]
    sums = field.ppm(points_m.reshape(-1, 3)).reshape(30, -1).sum(axis=1) * 0.002
    return field.column_ppm_m(origins_m, directions, np.full(30, 6)), sums


def test_a_column_among_walls_is_near_the_sum_of_its_points(field_of):
    columns, sums = columns_and_sums(cluttered(field_of))
    assert np.mean(np.isclose(columns, sums, rtol=0.01)) > 0.5
    np.testing.assert_allclose(columns, sums, rtol=0.1)


def test_cells_give_their_own_values_columns_and_puffs(tmp_path):
    cells_ppm = np.random.default_rng(2).random(gas.SHAPE)
    payload = gas.envelope(gas.version_3(cells_ppm=cells_ppm))
    (write_logs(tmp_path) / "result/iteration_0").write_bytes(payload)
    field = open_gas_logs(tmp_path)[0].field(0)
    assert field.ppm([[-3.4, -2.7, -1.9]]) == pytest.approx(cells_ppm[0, 1, 2])
    np.testing.assert_allclose(*columns_and_sums(field), rtol=0.005)
    *_, sigmas_m, peaks_ppm = field.puffs().T
    in_puffs = (peaks_ppm * (2 * np.pi) ** 1.5 * sigmas_m**3).sum()
    assert in_puffs == pytest.approx(cells_ppm.sum() * gas.CELL**3, rel=1e-4)


def test_merged_puffs_are_fewer_and_hold_the_same_cloud():
    random = np.random.default_rng(3)
    puffs = np.column_stack([random.normal(0, 0.5, (5000, 3)), random.uniform(0.2, 0.5, (5000, 2))])

    def ppm(positions):
        offsets_m = np.linspace(-1, 1, 9)[:, None, None] * [0.6, 0.5, 0.4] - positions[:, :3]
        return (
            positions[:, 4] * np.exp(-(offsets_m**2).sum(axis=2) / (2 * positions[:, 3] ** 2))
        ).sum(axis=1)

    assert len(merged(puffs)) < 1000 and merged(puffs[:0]).shape == (0, 5)
    np.testing.assert_allclose(ppm(merged(puffs)), ppm(puffs), rtol=0.02)
