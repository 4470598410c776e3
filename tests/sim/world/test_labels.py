import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sensorscape.sim.world.labels import INSTANCE_IDS, ClassId, ClassTable, InstanceIdTable


def test_adding_an_object_renumbers_no_other():
    few = InstanceIdTable({"Tower": None}, [])
    many = InstanceIdTable({"Barn": None, "Tower": None, "Truck": 70_000}, [])
    assert few.object_id("Tower") == many.object_id("Tower")
    assert many.object_id("Truck") == 70_000


def test_an_automatic_id_gives_way_to_a_chosen_one():
    automatic = InstanceIdTable({"Tower": None}, []).object_id("Tower")
    assert InstanceIdTable({"Tower": None, "Barn": automatic}, []).object_id("Tower") != automatic


@given(st.lists(st.integers(-(2**31), 2**31 - 1) | st.integers(-3, 3), max_size=50))
def test_instances_get_distinct_ids_whatever_their_keys(keys):
    table = InstanceIdTable({}, ["a", "b"])
    ids = [n for name in "ab" for n in table.instance_ids(name, np.array(keys, int)).tolist()]
    assert len(set(ids)) == 2 * len(keys)
    assert all(number in INSTANCE_IDS for number in ids)


def test_pinned_classes_keep_their_numbers_and_the_rest_stay_distinct():
    ids = ClassTable(["road", "car"], [ClassId(name="wire", id=1), ClassId(name="road", id=10)]).ids
    assert (ids["wire"], ids["road"], ids["terrain"]) == (1, 10, 2)
    assert len(set(ids.values())) == len(ids) == 5
