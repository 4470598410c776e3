"""Scanning a twin without Blender, to see how it compares with its survey."""

import dataclasses
import math
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any, NamedTuple, cast

import numpy as np

from ..backends.embree.backend import EmbreeBackend
from ..base.steps import checkpoint
from ..geometry.bounds import OUTWARD
from ..rays import Batch, Material, Mesh, Snapshot
from ..rays.cutouts import AlphaMask, Cutouts
from ..rigs.strips import plan_strips
from ..sensors.scanner.patterns import Pulses
from ..sensors.scanner.sensor import Scanner
from ..sensors.surroundings import Surroundings
from ..terrain.height_field import HeightField
from ..terrain.surface import triangulate
from ..terrain.terrain import Terrain
from ..vegetation.crowns import crown_of, with_leaves
from ..vegetation.foliage_masks import CARD_UVS
from ..vegetation.listed import listed_plants
from ..vegetation.plant_lists import PlantList
from ..vegetation.settings import PlantModel
from ..vegetation.trees import VARIANTS
from ..world.protocols import SensedScene
from .flights import Flight
from .outlines import Crowns

_FIRST_PLANT = 2  # as an instance id
_AROUND_M = np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)]) * 0.05
_LOWEST_M = 0.3
_SOIL = Material("Terrain", surface="soil")


class Scan(NamedTuple):
    """The returns of a survey, or of a trial."""

    xyz_m: np.ndarray
    is_first: np.ndarray
    plants: np.ndarray = np.zeros(0, np.int32)  # of a trial: the plant that was hit, or -1


class TrialScene:
    """The scene that a twin's scenario would build. Close it after use."""

    def __init__(self, terrain: Terrain) -> None:
        self.bounds_m = terrain.bounds_m
        self.height_m = HeightField(terrain.nodes_m.astype(np.float32)).height_m
        surface = triangulate(terrain)
        mesh = Mesh.of(surface.vertices_m, surface.triangles)
        self._ground = Batch(mesh, np.eye(4, dtype=np.float32)[None, :3], np.ones(1, np.uint32))
        self._backend, self._snapshot = EmbreeBackend(), Snapshot()
        self._plant_mesh = cache(_plant_mesh)
        self.classes: dict[str, int] = {}

    def stood(self, crowns: Crowns, places_m: np.ndarray) -> Crowns:
        """Returns crowns with their tops as high as before, but over other places.

        The height is NaN where a plant would be too low, or beside the terrain or on its very edge.
        """
        places_m, tops_m = places_m.round(2), crowns.feet_m[:, 2] + crowns.heights_m
        ground_m = np.mean([self.height_m(places_m + step_m) for step_m in _AROUND_M], axis=0)
        heights_m = np.where(tops_m - ground_m > _LOWEST_M, tops_m - ground_m, np.nan)
        return crowns._replace(feet_m=np.column_stack([places_m, ground_m]), heights_m=heights_m)

    def plant(self, plants: PlantList, ids: np.ndarray) -> None:
        """Replaces the plants."""
        batches, materials = [self._ground], {_SOIL: 0}
        for species in np.unique(plants.species):
            rows = np.flatnonzero(plants.species == species)
            crowns = [crown_of(species, variant) for variant in range(VARIANTS)]
            sizes_m = [(crown.height_m, crown.width_m) for crown in crowns]
            listed, model = plants.take(rows), PlantModel(asset=species)
            ground_m = self.height_m(listed.places_m)
            stand, shapes = listed_plants(listed, ground_m, ids[rows], model, sizes_m, species)
            for number, shape in enumerate(shapes):
                mesh, *used = self._plant_mesh(species, *shape)
                slots = np.array([materials.setdefault(m, len(materials)) for m in used], np.uint32)
                chosen = stand.take(has_shape := stand.shapes == number)
                numbers = (rows[has_shape] + _FIRST_PLANT).astype(np.uint32)
                batches.append(Batch(mesh, chosen.placements(), numbers, 0 * slots, slots))
        self._snapshot = Snapshot(tuple(batches), tuple(materials))

    def scan(self, flight: Flight, share: float) -> Scan:
        """Flies the survey with a share of its pulses."""
        path = plan_strips(flight.strips, flight.scanner, self.bounds_m, self.height_m)
        model = flight.scanner.load_model()
        settings = dataclasses.replace(
            flight.scanner,
            pulse_rate_hz=float(np.clip(model.pulse_rate_hz * share, 100, 1e7)),
            scan_rate_hz=float(np.clip(model.scan_rate_hz * math.sqrt(share), 0.1, 5000)),
            rate_hz=min(max(flight.scanner.rate_hz * share, 0.01), 1000),
        )
        surroundings = Surroundings(cast(SensedScene, self), self._backend, seed=0)
        scanner = _ScannerOfBox("trial", settings, path, surroundings)
        scanner.box_m = self._snapshot.bounds_m() + OUTWARD
        parts, count = (
            [Scan(np.zeros((0, 3), np.float32), np.zeros(0, bool), np.zeros(0, np.int32))],
            scanner.count(path.duration_s),
        )
        for index in range(count):
            checkpoint()
            if len((sweep := scanner.sample(index))["range"]):
                xyz_m = sweep.xyz_world().astype(np.float32)
                plants = sweep["instance"].astype(np.int32) - _FIRST_PLANT
                parts.append(Scan(xyz_m, sweep["return_number"] == 1, plants))
        return Scan(*map(np.concatenate, zip(*parts, strict=True)))

    def close(self) -> None:
        self._backend.close()

    # What a scanner asks of its world.
    def snapshot(self, time_s: float) -> Snapshot:
        return self._snapshot

    def without_housing(self, *_: Any) -> AbstractContextManager[None]:
        return nullcontext()

    seen_from = without_housing


class _ScannerOfBox(Scanner):
    """Skips the pulses that pass a box by. Over a small plot, those are most of a swath."""

    box_m: np.ndarray

    def pulses(self, index: int) -> Pulses:
        if not len((pulses := super().pulses(index)).times_s):
            return pulses
        first, last = self.motion(pulses.times_s[[0, -1]])  # a sweep of a strip is straight
        if not np.allclose(first[:3, :3], last[:3, :3]):
            return pulses
        shares = np.linspace(0, 1, len(pulses.times_s))[:, None]
        starts_m = first[:3, 3] + shares * (last - first)[:3, 3]
        directions = pulses.directions @ first[:3, :3].T
        slopes = directions[:, :2] / directions[:, 2:]
        low_m, high_m = (starts_m[:, :2] + slopes * (z - first[2, 3]) for z in self.box_m[:, 2])
        is_inside = np.maximum(low_m, high_m) >= self.box_m[0, :2]
        is_inside &= np.minimum(low_m, high_m) <= self.box_m[1, :2]
        return pulses.take(is_inside.all(axis=1))


def _plant_mesh(species: str, variant: int, factor: float) -> tuple[Mesh, Material, Material]:
    plant = with_leaves(species, variant, factor)
    slots = plant.mesh.material_slots
    mask = AlphaMask(plant.foliage_mask * np.uint8(255), extension="extend")
    cutouts = Cutouts.of(np.tile(CARD_UVS, (len(slots), 1, 1)), slots, [None, mask])
    return dataclasses.replace(plant.mesh, cutouts=cutouts), plant.bark, plant.foliage
