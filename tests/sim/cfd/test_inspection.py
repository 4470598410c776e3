import numpy as np
import pytest

from sensorscape.sim.cfd.inspection import inspect, is_sound
from sensorscape.sim.geometry.poses import pose

from support.cfd import box, fine_box

CUBE = box((1, 1, 1))


def faults_of(*parts):
    return {name: n for name, n in inspect(np.vstack(parts), 0.05).counts.items() if n}


def test_a_cube_without_a_face_has_its_four_open_edges():
    assert faults_of(CUBE[2:]) == {"open_edges": 4}
    assert (inspect(CUBE[2:], 0.05).faults["open_edges"][..., 2] == 0.5).all()


def test_sound_solids_have_no_fault():
    turned = fine_box() @ pose((0, 0, 0), (20, 35, 50))[:3, :3]
    assert faults_of(turned) == faults_of(CUBE, CUBE[:, ::-1] / 2) == {}
    assert is_sound(turned) and is_sound(np.vstack([CUBE, CUBE + 2]))


@pytest.mark.parametrize(
    ("parts", "faults"),
    [
        ([CUBE[:3, ::-1], CUBE[3:]], {"flipped_faces": 3}),
        ([CUBE[:, ::-1]], {"flipped_faces": 12}),
        ([CUBE, CUBE + np.array([1, 1, 0])], {"non_manifold_edges": 1}),
        ([box((1, 1, 0.02))], {"thin_walls": 4}),
        ([CUBE, box((0.2, 0.1, 1), (0.25, -0.25, 0.5))], {"self_intersections": 9}),
        ([CUBE, [[[2, 0, 0], [3, 0, 0], [2.5, 1e-5, 0]]]], {"slivers": 1, "open_edges": 3}),
    ],
)
def test_each_fault_is_counted_alone(parts, faults):
    assert faults_of(*parts) == faults
    assert is_sound(np.vstack(parts)) == ("thin_walls" in faults)


def test_cubes_that_touch_in_a_corner_or_lie_within_each_other_are_not_sound():
    assert not is_sound(np.vstack([CUBE, CUBE + 1])) and not is_sound(np.vstack([CUBE, CUBE / 2]))


def test_a_room_in_millimetres_is_doubted():
    assert "millimetres" in inspect(5000 * CUBE, 1).doubt_about_units
    assert not inspect(5 * CUBE, 1).doubt_about_units
