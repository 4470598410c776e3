"""Known geometry as snapshots, and a world that holds one without Blender."""

from contextlib import nullcontext
from functools import cache

import numpy as np

from sensorscape import Georeference, RigSettings, Scenario, Simulation, WeatherSettings
from sensorscape.sim.geometry.poses import pose
from sensorscape.sim.rays import Batch, Material, Mesh, RayTable, Snapshot

CUBE = Mesh.of(
    np.array([[x, y, z] for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)]) / 2,
    np.array(
        [
            [0, 1, 3], [0, 3, 2], [4, 6, 7], [4, 7, 5], [0, 4, 5], [0, 5, 1],
            [2, 3, 7], [2, 7, 6], [0, 2, 6], [0, 6, 4], [1, 5, 7], [1, 7, 3],
        ]
    ),
)  # fmt: skip
CLEAR = WeatherSettings()


def box(centre, size, instance=1, semantic=1, material=0, animated=False):
    placement = np.column_stack([np.diag(np.broadcast_to(size, 3)), centre]).astype(np.float32)
    ids = (np.array([number], np.uint32) for number in (instance, semantic, material))
    return Batch(CUBE, placement[None], *ids, animated)


def wall(x, **labels):
    """Returns a wide slab whose near face is the plane at `x`."""
    return box((x + np.sign(x) / 2, 0, 0), (1, 400, 400), **labels)


def room(size=20):
    return box((0, 0, 0), size)


def random_rays(count, ahead=0):
    """Returns rays in all directions. A greater `ahead` biases them towards +x."""
    directions = np.random.default_rng(1).normal((ahead, 0, 0), size=(count, 3))
    return RayTable((directions / np.linalg.norm(directions, axis=1)[:, None]).astype(np.float32))


def thicket(count=300):
    """Returns rotated, stretched and mirrored copies of a cloud of triangles."""
    random = np.random.default_rng(0)
    corners = random.normal(0, 1.5, (1000, 1, 3)) + random.normal(0, 0.2, (1000, 3, 3))
    places = zip(
        random.uniform(-40, 40, (count, 3)), random.uniform(0, 360, (count, 3)), strict=True
    )
    placements = np.array([pose(*place)[:3] for place in places])
    placements[:, :, :3] *= random.uniform(0.5, 2, (count, 1, 3)) * random.choice(
        [-1, 1], (count, 1, 3)
    )
    ids = np.arange(1, count + 1, dtype=np.uint32)
    return Batch(Mesh.of(corners, np.arange(3000)), placements.astype(np.float32), ids)


def agreement(ours, theirs):
    """Returns the fraction of rays whose ids are equal and whose ranges agree to 1 mm + 1e-5."""
    near = np.isclose(ours.range_m, theirs.range_m, rtol=1e-5, atol=1e-3, equal_nan=True)
    return np.mean(near & (ours.instance == theirs.instance))


class StillWorld:
    def __init__(self, *batches, materials=(Material(),), georeference=Georeference()):  # noqa: B008
        self.georeference = georeference
        self.gas_matrix = np.eye(4)
        self.classes = {"object": 1, "terrain": 2}
        self._snapshot = Snapshot(batches, materials)

    def snapshot(self, time_s):
        return self._snapshot

    def mount_motion(self, rig, sensor):
        return None

    def without_housing(self, sensor, named):
        return nullcontext()

    def seen_from(self, viewer, view):
        return nullcontext()

    def gas_placement(self, name):
        return lambda times_s: np.tile(self.gas_matrix, (len(times_s), 1, 1))

    def ground_srgb(self, places_m, instance_ids):
        return np.full((len(places_m), 3), np.nan)


class ChangingWorld(StillWorld):
    """A world that changes. `batches_at` returns its geometry at a time."""

    def __init__(self, batches_at):
        super().__init__()
        self.snapshot = cache(lambda time_s: Snapshot(tuple(batches_at(time_s)), animated=True))


def simulate(
    world,
    seed=0,
    duration_s=1.0,
    name="rig",
    waypoints_m=((0, 0, 0),),
    gas=(),
    ideal=False,
    weather=CLEAR,
    **rig,
):
    rigs = [RigSettings(name=name, waypoints_m=waypoints_m, **rig)]
    return Simulation(
        world,
        Scenario(seed=seed, duration_s=duration_s, rig=rigs, gas=gas, ideal=ideal, weather=weather),
    )
