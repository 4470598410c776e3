"""The one sensor model: a clock, a pose, a measurement, a chain of filters and a buffer."""

import hashlib
import inspect
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

import numpy as np

from ..base.errors import FilterError, InputError
from ..gas.settings import GasSettings
from ..geometry.poses import Motion, TimedPoses
from ..geometry.views import View
from ..rays import Hits, RayBackend, RayTable, Snapshot
from ..samples.types import Sample
from ..world.protocols import World
from .buffers import Buffer, Outbox
from .filters import FilterSettings
from .settings import SensorSettings

if TYPE_CHECKING:
    from ..gas.plumes import Atmosphere

_INSTANTS_PER_WINDOW = 8


class Surroundings:
    """The world, its gas and the ray back end, as the sensors of one simulation share them."""

    def __init__(
        self,
        world: World,
        backend: RayBackend,
        seed: int,
        gases: Sequence[GasSettings] = (),
        is_ideal: bool = False,
    ) -> None:
        self._gases = gases
        self.world = world
        self.backend = backend
        self.seed = seed
        self.is_ideal = is_ideal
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
    """Any sample can be computed alone, in any order, with the same result.

    `filters` are functions of a sample, and of a seeded random generator if they take one.
    """

    kind: ClassVar[str]
    settings_type: ClassVar[type[SensorSettings]]

    def __init__(
        self, path: str, settings: OwnSettings, motion: Motion, surroundings: Surroundings
    ) -> None:
        self.path = path  # "rig/sensor"
        self.settings = settings
        self.motion = motion
        self.surroundings = surroundings
        self.filters: list[Callable[..., Any]] = [
            step for step in settings.filter if not (surroundings.is_ideal and step.kind == "noise")
        ]
        self.outbox = Outbox()
        self._anchor = 0, 0.0  # a sample, and its time

    @property
    def window_s(self) -> float:
        return self.settings.window_s or 0.0

    def time_s(self, index: int) -> float:
        return self._anchor[1] + (index - self._anchor[0]) / self.settings.rate_hz

    def end_s(self, index: int) -> float:
        """When the sample has been collected."""
        return self.time_s(index) + self.window_s

    def due_s(self, index: int) -> float:
        return self.end_s(index) + self.settings.lag_s

    def instants_s(self, index: int) -> np.ndarray:
        """Times that stand for the sample's window evenly."""
        count = _INSTANTS_PER_WINDOW if self.window_s else 1
        return self.time_s(index) + (np.arange(count) + 0.5) / count * self.window_s

    def count(self, duration_s: float) -> int:
        """How many samples start before `duration_s`."""
        return max(1, math.ceil(duration_s * self.settings.rate_hz - 1e-9))

    def sample(self, index: int) -> OwnSample:
        if not isinstance(index, int | np.integer) or index < 0:
            raise InputError(f"Sensor '{self.path}' has no sample {index!r}. They count from 0.")
        world = self.surroundings.world
        with (
            world.without_housing(self.path, self.settings.housing),
            world.seen_from(self.path, lambda later_s: self.view(self.time_s(index) + later_s)),
        ):
            sample = self.measure(index)
        if self.filters:
            random = self.random(index)
            for number in range(len(self.filters)):
                sample = self._filtered(sample, number, index, random)
        return self.finish(sample)

    def sample_at(self, time_s: float) -> OwnSample:
        """One that starts at any time, with the noise of the last tick until then."""
        self._anchor = math.floor(time_s * self.settings.rate_hz + 1e-6), time_s
        try:
            return self.sample(self._anchor[0])
        finally:
            self._anchor = 0, 0.0

    def request(self, frames: int | None = None) -> None:
        """Has the simulation's steps take only the next so many samples, or else all again."""
        if frames is not None and frames < 0:
            raise InputError(f"Sensor '{self.path}': frames is {frames}. Give 0 or more.")
        self.outbox.wanted = math.inf if frames is None else frames

    def latest(self) -> Buffer:
        """Hands over the newest sample that is due. Without a new one, `has_data` is false."""
        return self.outbox.take()

    def random(self, index: int, purpose: str = "") -> np.random.Generator:
        """A generator that depends on the seed, the sensor's name and the sample, and no more."""
        name = hashlib.sha256(f"{self.path}/{purpose}".rstrip("/").encode()).digest()
        return np.random.default_rng([self.surroundings.seed, int.from_bytes(name[:8]), index])

    def describe(self) -> dict[str, Any]:
        """Facts for the manifest that the settings do not give."""
        return {}

    def view(self, start_s: float) -> View | None:
        """What a sample that starts then may see, if the sensor traces rays."""
        return None

    def poses_from(self, start_s: float) -> np.ndarray:
        """Enough to stand for the window of a sample that starts then."""
        count = 1 + _INSTANTS_PER_WINDOW * bool(self.window_s)
        return self.motion(start_s + np.linspace(0, self.window_s, count))

    @abstractmethod
    def measure(self, index: int) -> OwnSample:
        """The sample with the device's own noise, before any filter."""

    def finish(self, sample: OwnSample) -> OwnSample:
        """Adds what derives from the filtered sample."""
        return sample

    def _filtered(
        self, sample: OwnSample, number: int, index: int, random: np.random.Generator
    ) -> OwnSample:
        apply = self.filters[number]
        is_ours = isinstance(apply, FilterSettings)
        name = getattr(apply, "kind" if is_ours else "__name__", type(apply).__name__)
        place = f"Sensor '{self.path}', filter {number + 1} ({name}), sample {index}"
        try:
            result = apply(sample, random) if is_ours or _takes_random(apply) else apply(sample)
        except Exception as error:
            if is_ours and isinstance(error, InputError):
                raise InputError(f"{place}: {error}") from None
            raise FilterError(f"{place}: failed with {error!r}. Mend or remove it.") from error
        if not isinstance(result, type(sample)):
            raise FilterError(
                f"{place}: gave a {type(result).__name__}. Return a {type(sample).__name__}, "
                "as sample.replace(...) does."
            )
        if fault := result.fault():
            raise FilterError(f"{place}: gave a sample in which {fault}. Mend it.")
        return result


def _takes_random(function: Callable[..., Any]) -> bool:
    """Whether it needs a second argument, or has one named `random`."""
    others = list(inspect.signature(function).parameters.values())[1:]
    return bool(others) and (others[0].default is others[0].empty or others[0].name == "random")
