import numpy as np
import pytest

from sensorscape import InputError, PlantModel, VegetationLayer
from sensorscape.sim.maps.overlay import Overlay
from sensorscape.sim.vegetation.scatter import scatter
from sensorscape.sim.vegetation.tiles import TILE_M, tile_ids, tiles_over, wang_hash

BOUNDS_M = np.array([[-600.0, -600], [600, 600]])
AREA_M2 = 1200**2


def layer(*models, name="forest"):
    return VegetationLayer(name=name, models=[PlantModel(asset="pine", **m) for m in models])


def plant(*layers_with_maps, seed=1, bounds_m=BOUNDS_M, tiles=None):
    layers, values = zip(*layers_with_maps, strict=True)
    maps = [Overlay(np.array(v, np.float32, ndmin=3), BOUNDS_M) for v in values]
    return scatter(layers, maps, bounds_m, lambda xy: xy[:, 0] / 10, seed, tiles)


def as_bytes(stands):
    return [a.tobytes() for s in stands for a in (s.positions_m, s.headings, s.scales, s.ids)]


def assert_binomial(count, trials, probability):
    assert abs(count - trials * probability) <= 4 * np.sqrt(
        trials * probability * (1 - probability)
    )


def assert_uniform(values, low, high, bins):
    counts = np.histogram(values, bins, (low, high))[0]
    chi_square = ((counts - counts.mean()) ** 2 / counts.mean()).sum()
    assert chi_square < bins + 4 * np.sqrt(2 * bins)


@pytest.mark.parametrize("footprint_m", [2.0, 4.0, 7.0, 23.0])
@pytest.mark.parametrize("probability", [0.02, 0.3, 0.8])
def test_counts_follow_the_probability(footprint_m, probability):
    (stand,) = plant((layer({"footprint_m": footprint_m}), probability))
    assert_binomial(len(stand), AREA_M2 / footprint_m**2, probability)


def test_each_part_of_a_map_has_its_own_density_and_zero_is_bare():
    (stand,) = plant((layer({}), [[0.6, 0.0, 0.1], [0.0, 0.0, 0.9]]))
    counts = np.histogram2d(*stand.positions_m[:, :2].T, (3, 2), BOUNDS_M.T)[0].T[::-1]
    for count, probability in zip(counts.ravel(), (0.6, 0, 0.1, 0, 0, 0.9), strict=True):
        assert_binomial(count, AREA_M2 / 6 / 16, probability)


@pytest.mark.parametrize("footprint_m", [3.0, 4.3, 7.0])
def test_there_is_no_seam_or_stripe(footprint_m):
    fine_map = np.full((171, 171), 0.4)  # its cells fit neither the tiles nor the plots
    (stand,) = plant((layer({"footprint_m": footprint_m}), fine_map))
    for axis in (0, 1):
        assert_uniform(stand.positions_m[:, axis] % TILE_M, 0, TILE_M, 240)
        assert_uniform(stand.positions_m[:, axis], -600, 600, 400)


def test_tiles_do_not_repeat_one_another():
    (stand,) = plant((layer({}), 0.5))
    taken = np.histogram2d(*stand.positions_m[:, :2].T, 300, BOUNDS_M.T)[0]
    tiles = taken.reshape(10, 30, 10, 30).transpose(0, 2, 1, 3).reshape(100, -1)
    assert np.abs(np.corrcoef(tiles) - np.eye(100)).max() < 5 / 30


def test_headings_and_scales_are_uniform_and_plants_stand_on_the_ground():
    (stand,) = plant((layer({"scale": 2, "scale_variation": 0.1}), 0.3))
    assert_uniform(stand.headings, 0, 2 * np.pi, 36)
    assert_uniform(stand.scales, 1.8, 2.2, 20)
    assert stand.positions_m[:, 2] == pytest.approx(stand.positions_m[:, 0] / 10)


@pytest.mark.parametrize("occludes", [True, False])
def test_models_share_a_layer_by_weight(occludes):
    models = ({"weight": weight, "occludes": occludes} for weight in (3, 1))
    first, second = plant((layer(*models), 0.8))
    assert_binomial(len(first), AREA_M2 / 16, 0.6)
    assert_binomial(len(second), AREA_M2 / 16, 0.2)


@pytest.mark.parametrize(("occludes", "left"), [(True, 0.4), (False, 1.0)])
def test_a_later_layer_takes_the_ground_that_is_left(occludes, left):
    trees, shrubs = plant(
        (layer({"occludes": occludes}), 0.6), (layer({"footprint_m": 2}, name="shrubs"), 0.5)
    )
    assert len(shrubs) == pytest.approx(AREA_M2 / 4 * left * 0.5, rel=0.02)
    under = [np.histogram2d(*s.positions_m[:, :2].T, 300, BOUNDS_M.T)[0] for s in (trees, shrubs)]
    assert (np.count_nonzero(under[0] * under[1]) < 5) == occludes  # some round onto a border


def test_shuffling_tiles_or_changing_threads_changes_no_byte(monkeypatch):
    layers = (layer({}, {"footprint_m": 7}), [[0.2, 0.7]]), (layer({}, name="shrubs"), 0.3)
    expected = as_bytes(plant(*layers))
    shuffled = np.random.default_rng(0).permutation(tiles_over(BOUNDS_M))
    assert as_bytes(plant(*layers, tiles=shuffled)) == expected
    for threads in ("1", "5"):
        monkeypatch.setenv("SENSORSCAPE_THREADS", threads)
        assert as_bytes(plant(*layers)) == expected
    assert as_bytes(plant(*layers, seed=2)) != expected


def test_ids_are_distinct_and_do_not_depend_on_the_bounds():
    (whole,) = plant((layer({}), 0.3))
    (part,) = plant((layer({}), 0.3), bounds_m=np.array([[0.0, -240], [120, 0]]))
    assert whole.ids.min() >= 2**31
    assert len(np.unique(whole.ids)) == len(whole)
    assert len(part) > 400
    assert np.array_equal(whole.positions_m[np.isin(whole.ids, part.ids)], part.positions_m)


def test_tile_ids_count_outwards_without_a_gap():
    assert sorted(tile_ids(tiles_over(BOUNDS_M))) == list(range(100))


def test_the_hash_is_thomas_wangs():
    def by_the_book(key):
        key = ((key ^ 61) ^ (key >> 16)) * 9 % 2**32
        key = (key ^ (key >> 4)) * 0x27D4EB2D % 2**32
        return key ^ (key >> 15)

    keys = [0, 1, 12345, 2**32 - 1]
    assert wang_hash(np.array(keys)).tolist() == [by_the_book(key) for key in keys]


def test_too_many_plants_are_refused_before_any_is_made():
    with pytest.raises(InputError, match="144,000,000 plants, above the limit"):
        plant((layer({"footprint_m": 0.1}), 1.0))
