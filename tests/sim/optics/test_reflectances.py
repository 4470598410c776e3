"""Reflectance at a wavelength, textures, imagery, water and glass, against known geometry."""

from dataclasses import replace

import numpy as np
import pytest

import sensorscape as ss
from sensorscape.sim.rays import Batch, Material, Mesh, Snapshot
from sensorscape.sim.rays.textures import GroundPicture, Texture

from support.worlds import CLEAR, ChangingWorld, StillWorld, box, simulate, wall

EXACT = {"range_noise_m": 0, "range_step_m": 0, "half_intensity_m": 1e7, "dark_range_m": 1e5}
WHITE, WATER, GLASS = (
    Material(color=(1, 1, 1)),
    Material(surface="water"),
    Material(surface="glass"),
)
STRIPES = Material(texture=Texture.of(np.array([[0.1, 0.9]]), nearest=True))


def fan(world, elevation_deg=0, sector_deg=80, wavelength_nm=905, weather=CLEAR, **keys):
    """Returns the sweep of a lidar at the origin whose 161 beams lie in one fan ahead."""
    keys |= {"beams": 1, "columns": 161, "elevation_deg": (elevation_deg, elevation_deg)}
    lidar = ss.LidarSettings(
        name="top", model="grid", sector_deg=sector_deg, wavelength_nm=wavelength_nm, **EXACT | keys
    )
    return simulate(world, lidar=[lidar], weather=weather)["rig/top"].sample(0)


def reflectances(sweep, axis=0):
    return sweep.intensity * sweep.range / np.abs(sweep.xyz[:, axis])


def poster(x, y=0.0, animated=False):
    """Returns a plane at `x`, across which u rises by 1 every 4 m along y."""
    corners_m = np.array([(0, -40, -9), (0, 40, -9), (0, 40, 9), (0, -40, 9)])
    mesh = Mesh.of(corners_m, [(0, 1, 2), (0, 2, 3)])
    mesh = replace(mesh, uvs=np.ascontiguousarray(mesh.vertices_m[mesh.triangles][..., 1:] / 4))
    placement = np.column_stack([np.eye(3), (x, y, 0)]).astype(np.float32)[None]
    labels = (np.array([number], np.uint32) for number in (7, 1, 1))
    return Batch(mesh, placement, *labels, animated)


def assert_stripes(values, y_m):
    is_clear = np.abs(y_m / 2 - np.round(y_m / 2)) > 0.01
    assert is_clear.sum() > 50
    assert values[is_clear] == pytest.approx(np.where(y_m % 4 < 2, 0.1, 0.9)[is_clear], rel=0.02)


def fresnel(incidence, head_on):
    index = (1 + head_on**0.5) / (1 - head_on**0.5)
    bent = np.arcsin(np.sin(incidence) / index)
    sines = np.sin(incidence - bent) / np.sin(incidence + bent)
    return (sines**2 + (np.tan(incidence - bent) / np.tan(incidence + bent)) ** 2) / 2


@pytest.mark.parametrize(
    ("wavelength_nm", "expected"),
    [(None, 0.02), (532, 0.10), (865, 0.55), (905, 0.55), (1064, 0.57), (1307, 0.41), (1550, 0.25)],
)
def test_leaves_are_dark_to_the_eye_and_bright_in_the_infrared(wavelength_nm, expected):
    world = StillWorld(wall(10), materials=(Material("", (0.02,) * 3, surface="leaves"),))
    assert reflectances(fan(world, wavelength_nm=wavelength_nm)) == pytest.approx(
        expected, rel=1e-3
    )


@pytest.mark.parametrize("material", [STRIPES, GLASS, Material(surface="snow")])
def test_a_reflectance_that_the_user_has_set_wins(material):
    world = StillWorld(poster(10), materials=(WHITE, replace(material, own_reflectance=0.3)))
    assert reflectances(fan(world)) == pytest.approx(0.3, rel=1e-3)


def test_a_texture_shows_only_with_a_wavelength_and_survives_a_file(tmp_path):
    ss.save_snapshot(Snapshot((poster(10),), (WHITE, STRIPES)), tmp_path / "scene.npz")
    stored = ss.load_snapshot(tmp_path / "scene.npz")
    world = StillWorld(*stored.batches, materials=stored.materials)
    assert_stripes(reflectances(sweep := fan(world)), sweep.xyz[:, 1])
    assert reflectances(fan(world, wavelength_nm=None)) == pytest.approx(0.8, rel=1e-3)

    with np.load(tmp_path / "scene.npz") as file:
        arrays = dict(file)
    np.savez(tmp_path / "cut.npz", **arrays | {"material1_words": arrays["material1_words"][:-1]})
    with pytest.raises(ss.InputError, match=r"cut\.npz: is damaged"):
        ss.load_snapshot(tmp_path / "cut.npz")


def test_a_texture_varies_a_surface_about_its_measured_value():
    world = StillWorld(poster(10), materials=(WHITE, replace(STRIPES, surface="asphalt")))
    assert_stripes(reflectances(sweep := fan(world)) * 0.5 / 0.09, sweep.xyz[:, 1])


def test_a_texture_moves_with_its_object_during_a_sweep():
    world = ChangingWorld(lambda time_s: [poster(10, 30 * time_s, animated=True)])
    world.snapshot = lambda time_s, at=world.snapshot: replace(
        at(time_s), materials=(WHITE, STRIPES)
    )
    assert_stripes(reflectances(sweep := fan(world)), sweep.xyz[:, 1] - 30 * sweep.time)


def test_imagery_modulates_the_ground_and_survives_a_file(tmp_path):
    bare = np.reshape([112, 116, 82], (3, 1, 1))
    north = GroundPicture((bare * [[2], [1]]).astype(np.uint8), np.array([[0, 0], [50, 6.0]]))
    south = GroundPicture((bare // 2).astype(np.uint8), np.array([[0, -3], [50, 0.0]]))
    soil = Material(surface="soil", imagery=(north, south))
    ss.save_snapshot(Snapshot((box((0, 0, -10.5), (99, 99, 1)),), (soil,)), tmp_path / "scene.npz")
    stored = ss.load_snapshot(tmp_path / "scene.npz")
    sweep = fan(StillWorld(*stored.batches, materials=stored.materials), -45, sector_deg=79.9)
    factors = np.array([1, 0.5, 1, 2, 1])[np.digitize(sweep.xyz[:, 1], [-3, 0, 3, 6])]
    is_clear = np.abs(sweep.xyz[:, 1]) > 1e-3
    assert reflectances(sweep, axis=2)[is_clear] == pytest.approx(
        0.35 * factors[is_clear], rel=1e-3
    )


def test_a_window_glints_head_on_and_otherwise_shows_what_is_behind_it():
    pane = box((5.005, 0, 0), (0.01, 40, 40), instance=2, material=1)
    world = StillWorld(pane, wall(10, instance=3), materials=(WHITE, GLASS))
    sweep = fan(world)
    incidence = np.arccos(sweep.xyz[:, 0] / sweep.range)
    on_glass, behind = incidence < np.radians(2), incidence > np.radians(3)
    assert len(sweep.range) == 161 and set(sweep.instance[on_glass]) == {2}
    assert sweep.xyz[on_glass, 0] == pytest.approx(5, abs=1e-3) and sweep.intensity.max() == 1
    assert set(sweep.instance[behind]) == {3} and sweep.xyz[behind, 0] == pytest.approx(
        10, abs=2e-3
    )
    passed = (1 - fresnel(incidence[behind], 0.041)) ** 4  # two faces, there and back
    assert reflectances(sweep)[behind] == pytest.approx(passed, rel=1e-3)
    for keys in ({"ideal": True}, {"wavelength_nm": None}):
        assert set(fan(world, **keys).instance) == {2}


def test_a_window_mirrors_a_textured_wall_as_ghost_points_beyond_it():
    world = StillWorld(
        replace(
            poster(5),
            slot_materials=np.array([2], np.uint32),
            instance_ids=np.array([2], np.uint32),
        ),
        poster(-3),
        materials=(WHITE, STRIPES, GLASS),
    )
    sweep = fan(world)
    ghosts = np.abs(sweep.xyz[:, 1] / sweep.range) > 0.1
    assert set(sweep.instance[ghosts]) == {7} and sweep.xyz[ghosts, 0] == pytest.approx(
        13, abs=2e-3
    )
    mirrored = fresnel(np.arccos(sweep.xyz[ghosts, 0] / sweep.range[ghosts]), 0.041) ** 2
    assert_stripes(reflectances(sweep)[ghosts] / mirrored, sweep.xyz[ghosts, 1])


def test_water_mirrors_the_far_bank_below_its_surface_and_is_otherwise_a_hole():
    pond = box((0, 0, -2.5), (99, 99, 1), instance=2, material=1)
    assert not len(fan(StillWorld(pond, materials=(WHITE, WATER)), -15).range)

    world, fog = StillWorld(pond, wall(20, instance=3), materials=(WHITE, WATER)), 400
    sweep = fan(world, -15, weather=ss.WeatherSettings(visibility_m=fog))
    bank = sweep.instance == 3
    assert bank.sum() > 150 and sweep.xyz[bank, 0] == pytest.approx(20, abs=2e-3)
    assert (sweep.xyz[bank, 2] < -5).all()
    expected = fresnel(np.radians(75), 0.025) ** 2 * 0.02 ** (2 * sweep.range[bank] / fog)
    assert reflectances(sweep)[bank] == pytest.approx(expected, rel=2e-3)


def test_green_light_reaches_a_bed_under_water_and_infrared_does_not():
    pond, bed = box((0, 0, -6), (99, 99, 8), 2, material=1), box((0, 0, -3.5), (99, 99, 1), 3)
    world = StillWorld(pond, bed, materials=(WHITE, WATER))
    index = (1 + 0.027**0.5) / (1 - 0.027**0.5)
    under_m = 1 / np.sqrt(1 - 0.5 / index**2)  # bent at 45°, and slowed
    green = fan(world, -45, wavelength_nm=532)
    assert len(green.range) == 161 and set(green.instance) == {3}
    assert green.range == pytest.approx(2 * 2**0.5 + index * under_m, abs=2e-3)
    assert not len(fan(world, -45, wavelength_nm=1064).range)
