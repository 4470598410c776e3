import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sensorscape as ss

SEEDS = st.integers(0, 10**6)
CELL_M, SHAPE, LOW_M = 0.25, (40, 28), np.array([-3, 1])
CENTRES_M = LOW_M + CELL_M * (np.indices(SHAPE).reshape(2, -1).T + 0.5)


def axes_of(obj):
    cos, sin = np.cos(np.radians(obj.yaw_deg)), np.sin(np.radians(obj.yaw_deg))
    return np.array([(cos, sin, 0), (-sin, cos, 0), (0, 0, 1)])


def gaps(obj, places):
    count = np.shape(places)[-1]
    local = np.subtract(places, obj.position_m[:count]) @ axes_of(obj)[:count, :count].T
    half = np.divide(obj.size_m[:count], 2)
    return np.linalg.norm(local - local.clip(-half, half), axis=-1)


def points_in(obj, count):
    shares = np.stack(np.meshgrid(*[np.linspace(-0.5, 0.5, count)] * 2, (-0.5, 0.5)), -1)
    return (shares * obj.size_m).reshape(-1, 3) @ axes_of(obj) + obj.position_m


def covered(obj):
    """Cells whose shadows overlap the box's on the axes of both."""
    axes = np.vstack([np.eye(2), axes_of(obj)[:2, :2]])
    box, reach = points_in(obj, 2)[:, :2] @ axes.T, np.abs(axes).sum(axis=1) * CELL_M / 2
    cells = CENTRES_M @ axes.T
    return ((cells + reach > box.min(axis=0)) & (cells - reach < box.max(axis=0))).all(axis=1)


def random_thing(random, name, most_m=2.0):
    position, size = random.uniform((-4, 0, 0), (8, 9, 2)), random.uniform(0, most_m, 3)
    flag = bool(random.random() < 0.7)
    return ss.SpaceObject(name, tuple(position), tuple(size), random.uniform(0, 360), flag)


def edited(seed, count, edits, most_m=2.0):
    """A map after random edits, and the objects that it must then have."""
    random = np.random.default_rng(seed)
    space = ss.SpaceMap((-3, 1, 7, 8), CELL_M, radius_m=random.choice([0, 0.2, 0.61]))
    objects = {n: random_thing(random, n, most_m) for n in range(count)}
    space.add_many(*zip(*(vars(obj).values() for obj in objects.values()), strict=True))
    for _ in range(edits):
        name = random.choice(np.array([*range(count + 2), "chair", "Tür"], object))
        if name in objects and random.random() < 0.4:
            space.remove(objects.pop(name).name)
        else:
            is_known, objects[name] = name in objects, random_thing(random, name, most_m)
            (space.update if is_known else space.add)(**vars(objects[name]))
        if random.random() < 0.3:
            space.is_legal((0, 0))
            space = space.copy()
    return random, space, objects


@given(SEEDS)
def test_cells_and_free_places_agree_with_brute_force(seed):
    random, space, objects = edited(seed, 6, 12)
    for name, obj in objects.items():
        assert sorted(space.cells_of(name) @ (SHAPE[1], 1)) == np.flatnonzero(covered(obj)).tolist()
    is_occupied = np.any([covered(obj) & obj.is_obstacle for obj in objects.values()], axis=0)
    offsets = (np.abs(CENTRES_M[:, None] - CENTRES_M[is_occupied]) - CELL_M / 2).clip(0)
    to_edge = np.minimum(CENTRES_M - LOW_M, (7, 8) - CENTRES_M).min(axis=1)
    room = np.minimum(np.linalg.norm(offsets, axis=2).min(axis=1, initial=9), to_edge)
    is_free = (room >= space.radius_m) & ~is_occupied
    assert np.array_equal(space.free_space.is_free.ravel(), is_free)
    for place in random.uniform((-6, -2), (10, 11), (20, 2)):
        is_legal = is_free[np.abs(CENTRES_M - place).max(axis=1) < CELL_M / 2].any()
        least = 0 if is_legal else np.linalg.norm(CENTRES_M[is_free] - place, axis=1).min()
        nearest = space.nearest_free(place)
        assert space.is_legal(place) == is_legal and space.is_legal(nearest)
        assert np.linalg.norm(nearest - place) == pytest.approx(least)


@given(SEEDS, st.sampled_from([5, 300]), st.sampled_from([2, 3]))
def test_searches_agree_with_brute_force(seed, count, axes):
    random, space, objects = edited(seed, count, 15, most_m=1)
    assert len(space) == len(objects) and set(space) == set(objects.values())
    assert all(space[name] == obj for name, obj in objects.items()) and 999 not in space
    place, reach_m = random.uniform(-5, 10, axes), random.uniform(0, 6)
    gap_of = {obj: gaps(obj, place) for obj in objects.values()}
    found = space.within(place, reach_m)
    assert len(found) == len(set(found)) and set(found) == {
        t for t in gap_of if gap_of[t] <= reach_m
    }
    assert (np.diff([gap_of[obj] for obj in found]) > -1e-9).all()
    for where in (None, lambda obj: obj.yaw_deg > 300, lambda obj: False):
        least = min(map(gap_of.get, filter(where, gap_of)), default=None)
        assert gap_of.get(space.nearest(place, where)) == pytest.approx(least)


@given(SEEDS)
def test_relations_agree_with_sampled_boxes(seed):
    random, space = np.random.default_rng(seed), ss.SpaceMap((0, 0, 1, 1), 1)
    for _ in range(10):
        for name, most_m in (("a", random.uniform(0.2, 2)), ("b", 4)):
            place, size = random.normal(0, 1, 3), random.uniform(0.1, most_m, 3)
            space.add(name, place, size, random.uniform(0, 360))
        a, b, text = space["a"], space["b"], space.relations("a", "b", near_m=0.5)
        of_a, of_b = points_in(a, 80), points_in(b, 80)
        gap, level = (min(gaps(b, of_a[:, :n]).min(), gaps(a, of_b[:, :n]).min()) for n in (3, 2))
        assert ("inside" in text) == (gaps(b, of_a).max() == 0)
        assert abs(gap - 0.5) < 0.05 or ("near" in text) == (gap < 0.5)
        rise = of_a[:, 2].min() - of_b[:, 2].max()
        if abs(rise) > 0.1 and not 0 < level < 0.05:
            assert ("above" in text) == (rise > 0 and level == 0)
        assert ("above" in text) == ("below" in space.relations("b", "a"))
        assert ("next_to" in text) == ("next_to" in space.relations("b", "a"))
        assert "next_to" not in text or (level < 0.55 and rise < 0)
        ahead, left, _ = axes_of(b) @ np.subtract(a.position_m, b.position_m) / b.size_m
        sides = {"in_front_of": ahead, "behind": -ahead, "left_of": left, "right_of": -left}
        beyond = {side for side, share in sides.items() if share > 0.5}
        assert text & sides.keys() <= beyond and len(text & sides.keys()) == bool(beyond)


def test_relations_read_as_people_would_say_them():
    space = ss.SpaceMap((-5, -5, 5, 5), 0.1)
    space.add("table", (0, 0, 0.4), (1, 2, 0.8), yaw_deg=90)
    space.add("cup", (0.2, 0, 0.85), (0.1, 0.1, 0.1))
    space.add("chair", (0, 1, 0.5), (0.5, 0.5, 1))
    space.add("lamp", (-4, 0.2, 1), (0.3, 0.3, 2))
    space.add("door", (4, 0, 1), (0.1, 1, 2))
    assert space.relations("cup", "table") == {"near", "above"}
    assert space.relations("chair", "table") == {"near", "next_to", "in_front_of"}
    assert space.relations("lamp", "table") == {"left_of"}
    assert space.relations("lamp", "table", seen_from_m=(0, 9)) == {"right_of"}
    assert "behind" in space.relations("chair", "table", seen_from_m=(0, -9))
    assert space.is_between("table", "lamp", "door") and space.is_between("cup", "door", "lamp")
    assert not space.is_between("chair", "lamp", "door")
    assert not space.is_between("door", "lamp", "table")


def test_clearance_found_locally_equals_that_found_anew():
    random, space = np.random.default_rng(1), ss.SpaceMap((0, 0, 40, 30), 0.1, radius_m=0.7)
    for step in range(40):
        space.add(step % 5, random.uniform(0, (40, 30)), (1, 0.5), step * 17)
        fresh = ss.SpaceMap((0, 0, 40, 30), 0.1, 0.7, space.free_space.is_occupied)
        assert np.array_equal(space.free_space.is_free, fresh.free_space.is_free)


def test_many_single_edits_leave_earlier_copies_as_they_were():
    space, copies = ss.SpaceMap((0, 0, 9, 9), 1), {}
    for number in range(700):
        space.add(number, (number, 0), (1, 1))
        if number % 3 == 2:
            space.remove(number - 1)
        if number % 100 == 0:
            copies[number] = space.copy()
    for last, copy in copies.items():
        assert {t.name for t in copy} == {n for n in range(last + 1) if n % 3 != 1 or n == last}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.remove("chiar"), "Did you mean 'chair'"),
        (lambda m: m.update("chair", yaw=3), "Did you mean 'yaw_deg'"),
        (lambda m: m.add("x", (np.nan, 0), (1, 1)), "position_m"),
        (lambda m: m.add("x", (0, 0), (-1, 1)), "negative size"),
        (lambda m: m.add_many([1, 1], [(0, 0)] * 2, (1, 1)), "same name"),
        (lambda m: m.within((0, 0), -1), "distance_m"),
        (lambda m: m.plan([(1, 1), (2, 2)], radius_m=2), "radius_m"),
        (lambda m: ss.SpaceMap((0, 0, 1e5, 1e5), 0.01), "use cells of 13 m"),
    ],
)
def test_mistakes_are_named(call, message):
    space = ss.SpaceMap((0, 0, 5, 5), 0.5)
    space.add("chair", (4, 4), (1, 1))
    with pytest.raises(ss.InputError, match=message):
        call(space)
    assert len(space) == 1
