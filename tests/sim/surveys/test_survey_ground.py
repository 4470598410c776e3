"""The ground under clouds of known geometry, and under real ones."""

from dataclasses import replace

import numpy as np
import pytest

from sensorscape import InputError
from sensorscape.sim.surveys.clouds import read_cloud
from sensorscape.sim.surveys.ground import find_ground

from support.surveys import cloud_of, forest, part_of, slope, unclassified, with_points

SHAPES = {
    "steep": lambda x, y: 900 + 1.2 * x + 0.3 * y,
    "ridge": lambda x, y: 500 - 0.9 * np.hypot(x - 57, 4),
    "valley": lambda x, y: 500 + 0.9 * np.abs(x - 57),
    "hills": lambda x, y: 100 + 8 * np.sin(x / 12) * np.cos(y / 15) + 0.4 * y,
}
FORESTS = {
    "open": {},
    "sparse": {"pulses_per_m2": 0.4},
    "closed": {"cover": 0.999, "through": 0.03},
}


def errors_m(columns, shape=slope):
    ground = find_ground(cloud := cloud_of(columns))
    assert np.isfinite(ground.heights_m).all()
    return np.abs(ground.height_m(cloud.xyz_m) - shape(*cloud.xyz_m[:, :2].T))


@pytest.mark.parametrize(("pulses_per_m2", "cell_m"), [(10, 0.5), (2, 1), (0.3, 2)])
def test_a_classified_slope_is_exact_up_to_the_edges(pulses_per_m2, cell_m):
    ground = find_ground(cloud := cloud_of(forest(50, pulses_per_m2)))
    assert (ground.cell_m, ground.is_classified, ground.is_normalised) == (cell_m, True, False)
    rows, columns = np.indices(ground.heights_m.shape)
    x, y = ground.corner_m[0] + (columns + 0.5) * cell_m, ground.corner_m[1] + (rows + 0.5) * cell_m
    assert ground.heights_m.dtype == np.float32
    np.testing.assert_allclose(ground.heights_m, slope(x, y), atol=0.005)
    assert (cloud.bounds_m[0] >= (x.min(), y.min())).all()
    assert (cloud.bounds_m[1] <= (x.max(), y.max())).all()
    assert ground.height_m([10, 20]) == pytest.approx(slope(10, 20), abs=0.005)


@pytest.mark.parametrize("options", FORESTS.values(), ids=FORESTS)
@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_the_filter_needs_no_setting(shape, options):
    found_m = errors_m(unclassified(forest(120, ground=shape, **options)), shape)
    assert np.sqrt(np.mean(found_m**2)) < 0.3


def test_the_filter_is_not_misled_by_noise_under_the_ground():
    random = np.random.default_rng(0)
    x, y = random.uniform(0, 100, (2, 100))
    noise_m = np.column_stack([x, y, slope(x, y) - random.uniform(2, 12, 100)])
    assert errors_m(unclassified(with_points(forest(100), noise_m))).max() < 0.3


@pytest.mark.parametrize("width_m", [15, 30, 70])
def test_the_filter_takes_no_roof_for_ground(width_m):
    town = unclassified(forest(120, 2, cover=0))
    is_roof = (np.abs(town["xyz_m"][:, :2] - 58) < width_m / 2).all(axis=1)
    town["xyz_m"][is_roof, 2] = town["xyz_m"][is_roof, 2].max() + 4
    assert errors_m(town).max() < 0.1


def test_the_filter_takes_no_tree_at_the_edge_of_a_round_plot_for_ground():
    plot = unclassified(forest(120, **FORESTS["closed"]))
    assert errors_m(part_of(plot, np.hypot(*(plot["xyz_m"][:, :2] - 60).T) < 55)).max() < 0.1


@pytest.mark.parametrize("wrong", ["all", "few", "water"])
def test_a_ground_class_that_is_of_no_use_is_ignored(wrong):
    plot = forest(100, 2)
    is_ground, x = plot["classification"] == 2, plot["xyz_m"][:, 0]
    classes = {"all": 0 * x + 2, "few": 1 + (is_ground & (x < 5)), "water": 1 + 8 * (x < 1)}[wrong]
    plot["classification"] = classes
    assert not find_ground(cloud_of(plot)).is_classified and errors_m(plot).max() < 0.1


def test_a_tile_without_classes_among_classified_ones_is_filtered():
    plot = forest(160, 1, ground=SHAPES["hills"])
    plot["classification"][plot["xyz_m"][:, 0] > 100] = 0
    assert find_ground(cloud_of(plot)).is_classified
    assert np.percentile(errors_m(plot, SHAPES["hills"]), 99) < 0.3


@pytest.mark.parametrize("prepare", [dict, unclassified])
def test_only_a_normalised_cloud_gets_a_ground_of_zero(prepare):
    rough = find_ground(cloud_of(prepare(forest(ground=lambda x, y: 0.1 * np.sin(x * y)))))
    assert rough.is_normalised and not rough.heights_m.any() and rough.height_m([3, 4]) == 0
    for coast in (lambda x, y: 0.4 + 0 * x, lambda x, y: np.maximum(0, 0.2 * (x - 40))):
        assert not find_ground(cloud_of(prepare(forest(ground=coast)))).is_normalised


@pytest.mark.parametrize("count", [1, 2, 3, 30])
def test_a_few_points_on_a_line_have_a_ground(count):
    line = part_of(forest(10, cover=0), slice(count))
    line["xyz_m"][:, 1], line["xyz_m"][:, 2] = 5, slope(line["xyz_m"][:, 0], 5)
    assert errors_m(line).max() < 0.01
    assert errors_m(unclassified(line)).min() < 0.01  # the lowest, at least, is on the ground


def test_an_empty_cloud_has_none():
    with pytest.raises(InputError, match="plot: has no points"):
        find_ground(cloud_of(part_of(forest(10), slice(0))))


@pytest.mark.parametrize("name", ["chablais", "megaplot", "mixed_conifer", "topography", "autzen"])
def test_the_filter_finds_the_ground_that_the_surveyors_found(real_surveys, name):
    cloud = read_cloud([real_surveys / f"{name}.laz"])
    theirs = find_ground(cloud)
    ours = find_ground(replace(cloud, classification=0 * cloud.classification))
    assert theirs.is_classified and not ours.is_classified
    assert theirs.is_normalised == ours.is_normalised == (name in ("megaplot", "mixed_conifer"))
    differences_m = ours.height_m(cloud.xyz_m) - theirs.height_m(cloud.xyz_m)
    assert np.sqrt(np.mean(differences_m**2)) < 0.25
