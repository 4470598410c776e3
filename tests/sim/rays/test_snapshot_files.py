import dataclasses

import numpy as np
import pytest

from sensorscape import InputError, TimedPoses, load_snapshot, open_backend, save_snapshot
from sensorscape.sim.rays import Material, Snapshot
from sensorscape.sim.rays.cutouts import AlphaMask, Cutouts

from support.worlds import CUBE, box, random_rays, thicket


@pytest.fixture
def saved(tmp_path):
    uvs = np.random.default_rng(0).random((12, 3, 2))
    cutouts = Cutouts.of(uvs, CUBE.material_slots, [AlphaMask(np.eye(3, dtype=np.uint8) * 255)])
    cage = dataclasses.replace(
        box((0, 0, 0), 2, material=1), mesh=dataclasses.replace(CUBE, cutouts=cutouts)
    )
    snapshot = Snapshot((cage, thicket(20)), (Material(), Material("Red", (1, 0, 0))))
    save_snapshot(snapshot, tmp_path / "scene.npz")
    return snapshot, tmp_path / "scene.npz"


def test_a_saved_snapshot_gives_the_same_hits(saved):
    snapshot, path = saved
    backend, results = open_backend("embree"), []
    for scene in (snapshot, load_snapshot(path)):
        backend.load(scene)
        hits = backend.trace(random_rays(5000), TimedPoses.single(np.eye(4)), 0, 100)
        results.append([scene.materials, *(array.tobytes() for array in vars(hits).values())])
    assert results[0] == results[1] and 0.05 < np.mean(hits.material == 1) < 0.95


@pytest.mark.parametrize("name", ["mesh0_vertices_m", "mesh0_masks", "batch1_instance_ids"])
def test_arrays_that_do_not_fit_together_never_reach_a_kernel(saved, name):
    _, path = saved
    with np.load(path) as stored:
        arrays = dict(stored)
    np.savez(path, **(arrays | {name: arrays[name][:-1]}))
    with pytest.raises(InputError, match=r"scene\.npz: is damaged"):
        load_snapshot(path)
