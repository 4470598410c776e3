"""The one sensor model: a clock, a pose, a measurement and a chain of filters."""

import hashlib
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

import numpy as np

from ..gas.settings import GasSettings
from ..poses import Motion, TimedPoses
from ..rays import Hits, RayBackend, RayTable, Snapshot
from ..samples import Sample
from ..settings import Name, Number, Settings, Vector, setting
from ..world import World

if TYPE_CHECKING:
    from ..gas.plumes import Atmosphere


@dataclass(frozen=True, kw_only=True)
class SensorSettings(Settings):
    """What all sensors have."""

    name: str = setting("Name", Name(), "The sensor's name on its rig and in the recording")
    rate_hz: float = setting("Rate", Number(0.001, 1000, "Hz"), "Samples a second", 10.0)
    offset_m: tuple[float, float, float] = setting(
        "Offset",
        Vector(Number(-1e4, 1e4, "m"), ("x", "y", "z")),
        "Where it sits on the rig: forward, left and up",
        (0.0, 0.0, 0.0),
    )
    rotation_deg: tuple[float, float, float] = setting(
        "Rotation",
        Vector(Number(-360, 360, "°"), ("roll", "pitch", "yaw")),
        "How it is turned on the rig. A positive pitch looks down",
        (0.0, 0.0, 0.0),
    )


class Surroundings:
    """The world, its gas and the ray back end, as the sensors of one simulation share them."""

    def __init__(
        self, world: World, backend: RayBackend, seed: int, gases: Sequence[GasSettings] = ()
    ) -> None:
        self._gases = gases
        self.world = world
        self.backend = backend
        self.seed = seed
        self._loaded: Snapshot | None = None

    @cached_property
    def atmosphere(self) -> "Atmosphere":
        from ..gas.plumes import Atmosphere  # late, so that the settings load without Numba

        return Atmosphere(self._gases, lambda name: self.world.gas_placement(name))

    @property
    def is_animated(self) -> bool:
        return (self._loaded or self.world.snapshot(0.0)).animated

    def trace(
        self, time_s: float, rays: RayTable, poses: TimedPoses, near_m: float, far_m: float
    ) -> tuple[Hits, Snapshot]:
        """Traces the scene as it is at `time_s`. The snapshot explains the hits' materials."""
        snapshot = self._loaded = self.world.snapshot(time_s)
        self.backend.load(snapshot, time_s)
        return self.backend.trace(rays, poses, near_m, far_m), snapshot


OwnSettings = TypeVar("OwnSettings", bound=SensorSettings)
OwnSample = TypeVar("OwnSample", bound=Sample)


class Sensor(ABC, Generic[OwnSettings, OwnSample]):
    """Any sample can be computed alone, in any order, with the same result."""

    kind: ClassVar[str]
    settings_type: ClassVar[type[SensorSettings]]

    def __init__(
        self, path: str, settings: OwnSettings, motion: Motion, surroundings: Surroundings
    ) -> None:
        self.path = path  # "rig/sensor"
        self.settings = settings
        self.motion = motion
        self.surroundings = surroundings
        self.filters: list[Callable[[OwnSample, np.random.Generator], OwnSample]] = []

    def time_s(self, index: int) -> float:
        return index / self.settings.rate_hz

    def count(self, duration_s: float) -> int:
        """How many samples start before `duration_s`."""
        return max(1, math.ceil(duration_s * self.settings.rate_hz - 1e-9))

    def end_s(self, index: int) -> float:
        """When the sample has been collected."""
        return self.time_s(index)

    def sample(self, index: int) -> OwnSample:
        sample = self.measure(index)
        random = self.random(index)
        for apply in self.filters:
            sample = apply(sample, random)
        return sample

    def random(self, index: int) -> np.random.Generator:
        """A generator that depends on the seed, the sensor's name and the sample, and no more."""
        name = int.from_bytes(hashlib.sha256(self.path.encode()).digest()[:8])
        return np.random.default_rng([self.surroundings.seed, name, index])

    def describe(self) -> dict[str, Any]:
        """Facts for the manifest that the settings do not give."""
        return {}

    @abstractmethod
    def measure(self, index: int) -> OwnSample:
        """The sample before any filter."""
