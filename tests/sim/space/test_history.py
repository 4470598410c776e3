import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sensorscape as ss

TIMES = st.integers(0, 12).map(lambda n: n / 2)
STEPS = st.tuples(
    st.sampled_from(["edit"] * 5 + ["drop", "mark", "clean", "insert"]), TIMES, st.integers(0, 3)
)


def places(space):
    return {obj.name: obj.position_m[0] for obj in space}


def contents(found):
    return found and (found.time_s, places(found.map))


@given(st.lists(STEPS, max_size=30))
def test_a_history_agrees_with_plain_copies(tmp_path_factory, steps):
    history, start, maps, marked = ss.SpaceHistory(ss.SpaceMap((0, 0, 40, 2), 1)), {}, {}, set()
    for count, (action, time_s, name) in enumerate(steps):
        before = max((stamp for stamp in maps if stamp < time_s), default=None)
        if action in ("edit", "drop"):
            space = history.edit(time_s, keep_previous=action == "edit")
            if time_s not in maps:
                maps[time_s] = dict(maps.get(before, start))
                if action == "drop" and before not in marked:
                    maps.pop(before, None)
            if count % 3 == 0 and maps[time_s].pop(name, None) is not None:
                space.remove(name)
            else:
                space.add(name, (count, 1), (1, 1))
                maps[time_s][name] = count
        elif action == "insert":
            history.insert(time_s, ss.SpaceMap((0, 0, 3, 3), 0.5, 0.2))
            maps[time_s] = {}
        elif action == "mark" and time_s in maps:
            history.mark_persistent(time_s)
            marked.add(time_s)
        elif action == "clean":
            history.clean_up()
            start = maps[max(maps)] if maps and not marked else start
            maps = {stamp: maps[stamp] for stamp in marked}

    ss.save_space_history(history, path := tmp_path_factory.mktemp("history") / "a.npz")
    timed = sorted(maps.items())
    for copy in (history, ss.load_space_history(path)):
        assert list(map(contents, copy)) == timed and copy.persistent == marked
        assert contents(copy.latest()) == max(timed, default=None)
        assert [m.grid for _, m in copy] == [m.grid for _, m in history]
        for t in (-1, 1, 2.25, 3.5, 9):
            assert contents(copy.at(t)) == max((m for m in timed if m[0] <= t), default=None)
            assert contents(copy.previous(t)) == max((m for m in timed if m[0] < t), default=None)
            assert contents(copy.next(t)) == min((m for m in timed if m[0] > t), default=None)
            assert list(map(contents, copy.between(t, t + 2))) == [
                m for m in timed if t <= m[0] <= t + 2
            ]


def test_maps_share_what_has_not_changed_in_their_file_too(tmp_path):
    space = ss.SpaceMap((0, 0, 100, 100), 0.5, 0.3, np.eye(200))
    space.add_many(np.arange(5000), np.random.default_rng(0).uniform(0, 90, (5000, 2)), (0.2, 0.2))
    history = ss.SpaceHistory(space)
    ss.save_space_history(history, tmp_path / "one.npz")
    for step in range(100):
        history.edit(step).add("Bär <1>", (step, 95), (1, 1), class_name="animal")
    ss.save_space_history(history, tmp_path / "all.npz")
    assert (tmp_path / "all.npz").stat().st_size < 1.1 * (tmp_path / "one.npz").stat().st_size
    loaded = ss.load_space_history(tmp_path / "all.npz")
    assert loaded[40]["Bär <1>"] == history[40]["Bär <1>"]
    assert [loaded[t].is_legal((40, 95)) for t in (10, 40, 70)] == [True, False, True]
    assert np.array_equal(loaded[7].free_space.is_free, history[7].free_space.is_free)


def test_a_damaged_file_is_refused(tmp_path):
    ss.save_space_history(ss.SpaceHistory(ss.SpaceMap((0, 0, 1, 1), 1)), path := tmp_path / "a.npz")
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(ss.InputError, match=r"a\.npz: is damaged"):
        ss.load_space_history(path)
