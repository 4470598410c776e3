"""Lidars, scanners and rangefinders in fog, rain and dust, against closed forms."""

import numpy as np
import pytest
from scipy.special import lambertw

import sensorscape as ss
from sensorscape.sim.rays import Material
from sensorscape.sim.weather.extinction import extinction
from sensorscape.sim.world.labels import ClassId, ClassTable, add_weather_class

from support.worlds import ChangingWorld, StillWorld, box, room, simulate

FOG = ss.WeatherSettings(visibility_m=80)
FOG_PER_M = 3.912 / 80


def sweep_in(weather, world, index=0, seed=0, **keys):
    lidar = ss.LidarSettings(name="top", range_noise_m=0, **keys)
    return simulate(world, seed, lidar=[lidar], weather=weather)["rig/top"].sample(index)


def test_extinction_follows_koschmieder_kim_and_the_sizes_of_raindrops():
    assert extinction(FOG, 1550).per_m == pytest.approx(FOG_PER_M, rel=1e-4)
    haze = ss.WeatherSettings(visibility_m=10_000)
    assert extinction(haze, 1100).per_m == pytest.approx(3.912e-4 * 2**-1.3, rel=1e-4)
    sizes_mm = np.linspace(0, 10, 2001)
    drops = 8000 * np.exp(-4.1 * 10**-0.21 * sizes_mm)
    shadow_per_m = np.sum(drops * np.pi * (sizes_mm / 2000) ** 2) * sizes_mm[1]
    rain = extinction(ss.WeatherSettings(rain_mm_h=10))
    assert rain.per_m == pytest.approx(2 * shadow_per_m, rel=0.02)


@pytest.mark.parametrize(
    ("weather", "per_m"),
    [
        (FOG, FOG_PER_M),
        (ss.WeatherSettings(rain_mm_h=50), 3.6e-4 * 50**0.63),
        (ss.WeatherSettings(visibility_m=400, dust_visibility_m=100), 3.912 / 80),
    ],
)
@pytest.mark.parametrize(("dark_range_m", "clear_m"), [(30, 30 * 2**0.5), (None, 60)])
def test_the_range_in_weather_has_its_closed_form(weather, per_m, dark_range_m, clear_m):
    """A surface is seen while exp(-2 a R) / R² is at least 1 / R₀², so R = W(a R₀) / a."""
    reach_m = lambertw(per_m * clear_m).real / per_m
    beam = {"model": "grid", "beams": 1, "columns": 64, "sector_deg": 0.1, "max_range_m": 60}
    for factor in (0.995, 1.005):
        plate = box((factor * reach_m + 0.5, 0, 0), 1)
        world = StillWorld(plate, materials=(Material(own_reflectance=0.2),))
        sweep = sweep_in(weather, world, dark_range_m=dark_range_m, half_intensity_m=1e7, **beam)
        intensity = sweep.intensity[sweep.instance == 1]
        assert len(intensity) > 40 if factor < 1 else not len(intensity)
        assert intensity == pytest.approx(0.2 * np.exp(-2 * per_m * factor * reach_m), rel=1e-3)


def test_false_returns_are_near_have_their_own_class_and_grow_with_the_weather():
    shares = []
    for keys in ({"rain_mm_h": 2}, {"rain_mm_h": 20}, {"visibility_m": 200}, {"visibility_m": 40}):
        sweep = sweep_in(ss.WeatherSettings(**keys), world := StillWorld(), model="os1_32")
        assert world.classes == {"object": 1, "terrain": 2, "weather": 3}
        assert set(sweep.semantic) == {3} and not sweep.instance.any()
        assert sweep.range.min() >= 0.5 and np.median(sweep.range) < 8 and sweep.range.max() < 45
        shares.append(len(sweep.range) / 32 / 1024)
    assert shares == sorted(shares) and shares[0] > 0.001 and shares[-1] < 0.25


def test_false_returns_lie_before_surfaces_and_the_last_echo_sees_through_them():
    world = StillWorld(box((0, 0, 0), 24), materials=(Material(own_reflectance=0.3),))
    dual = sweep_in(FOG, world, model="os1_32", columns=256, sub_rays=5, returns="dual")
    is_false = dual.semantic == 3
    assert is_false.sum() > 200 and (dual.instance == 1).sum() == 32 * 256
    assert (np.abs(dual.xyz[is_false]).max(axis=1) < 12).all()
    assert set(dual.return_number[is_false]) == {1}


def test_false_returns_depend_on_seed_and_sample_and_not_on_slices():
    first, again = (sweep_in(FOG, StillWorld(room(60))).xyz for _ in range(2))
    np.testing.assert_array_equal(first, again)
    for keys in ({"seed": 1}, {"index": 1}):
        assert not np.array_equal(sweep_in(FOG, StillWorld(room(60)), **keys).xyz, first)
    growing = ChangingWorld(lambda time_s: [box((0, 0, -500), 1 + time_s, animated=True)])
    whole, cut = (sweep_in(FOG, growing, time_slices=count).range for count in (1, 12))
    assert len(whole) > 500 and np.array_equal(whole, cut)


def test_ideal_lidars_and_clear_weather_change_nothing():
    clear, world = ss.WeatherSettings(top_m=5), StillWorld(room(100))
    ideal = sweep_in(clear, world, ideal=True)
    assert "weather" not in world.classes
    for name, values in sweep_in(FOG, world, ideal=True).items():
        np.testing.assert_array_equal(values, ideal[name])


def test_the_weathers_class_renumbers_no_other():
    table = ClassTable(["wall", "zebra"], [ClassId(name="car", id=3)])
    before = dict(table.ids)
    assert add_weather_class(table.ids) == 4 and table.ids == before | {"weather": 4}
    assert table.id_of("later") == 12
    assert add_weather_class(ClassTable([], [ClassId(name="weather", id=99)]).ids) == 99


def test_a_scanner_high_above_fog_loses_only_what_the_layer_takes():
    def scan(**weather):
        world = StillWorld(box((0, 0, -1000.5), (2000, 2000, 1)))
        scanner = ss.ScannerSettings(name="als", pulse_rate_hz=20_000, field_of_view_deg=2)
        simulation = simulate(world, scanner=[scanner], weather=ss.WeatherSettings(**weather))
        return simulation["rig/als"].sample(0)

    clear, layer = scan(), scan(visibility_m=200, top_m=-980)
    assert len(clear.range) == (layer.instance == 1).sum() > 1000
    dimming = np.median(layer.intensity[layer.instance == 1]) / np.median(clear.intensity)
    assert dimming == pytest.approx(0.02 ** (2 * 20 / 200), rel=0.01)
    assert (layer.range > 979).all()
    assert not scan(visibility_m=200).instance.any()
    assert (scan(visibility_m=20_000).instance == 1).sum() == len(clear.range)


@pytest.mark.parametrize(("technology", "is_lost"), [("laser", True), ("ultrasonic", False)])
def test_fog_shortens_a_laser_rangefinder_and_not_an_ultrasonic_one(technology, is_lost):
    reach_m = lambertw(FOG_PER_M * 40).real / FOG_PER_M
    sensor = ss.RangefinderSettings(name="down", technology=technology, max_range_m=40)
    for factor in (0.99, 1.01):
        world = StillWorld(box((factor * reach_m + 0.5, 0, 0), 1))
        reading = simulate(world, rangefinder=[sensor], weather=FOG)["rig/down"].sample(0)
        assert np.isnan(reading.range_m) == (is_lost and factor > 1)
        assert reading.true_range_m == pytest.approx(factor * reach_m, abs=0.01)


def test_variations_draw_weather_and_keep_their_other_values():
    keys = {"count": 9, "cloud_cover": (0, 1), "shift_m": (5, 5, 0)}
    ranges = {"visibility_m": (50, 500), "rain_mm_h": (0, 20), "dust_visibility_m": (900, 1000)}
    drawn = [ss.VariationSettings(**keys, **ranges).drawn(3, number) for number in range(9)]
    for key, (low, high) in ranges.items():
        values = {values.pop(key) for values in drawn}
        assert len(values) == 9 and low <= min(values) and max(values) <= high
    assert drawn == [ss.VariationSettings(**keys).drawn(3, number) for number in range(9)]
    with pytest.raises(ss.SettingError, match="visibility_m: starts above its end"):
        ss.VariationSettings(visibility_m=(500, 50))
