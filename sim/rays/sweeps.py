"""The interface of a back end that makes a lidar's whole sweep, and not only its hits."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from ..geometry.poses import TimedPoses
from .interface import RayTable
from .snapshot import Snapshot


@dataclass(frozen=True, eq=False)
class SweepRays:
    """A sweep's rays in firing order. A back end keeps its copy for as long as this exists."""

    beams: RayTable  # their axes. `pose_index` points into `times_s`.
    rings: np.ndarray
    times_s: np.ndarray  # from the sweep's start
    slices: Sequence[RayTable]  # the rays that are traced, `sub_rays` for each beam
    slice_s: float
    sub_rays: int


class Detector(NamedTuple):
    """How hits become points. `docs/lidars.md` describes each step."""

    min_range_m: float
    max_range_m: float
    mode: int  # an index into strongest, first, last and dual
    separation_m: float
    faintest: float  # the least brightness over the squared range
    dropout: float
    noise_m: float
    step_m: float
    offset_m: float
    half_intensity_m: float


class SweepRequest(NamedTuple):
    rays: SweepRays
    track: TimedPoses  # at even steps, with times from the sweep's start
    detector: Detector
    seed: int  # of 64 bits
    wavelength_nm: float | None = None  # as for `Material.reflectance_at`


class PendingSweep(Protocol):
    def columns(self, extras: Sequence[str]) -> dict[str, np.ndarray] | None:
        """Waits for the points, and returns their columns, or None if it has failed. Call it once.

        `extras` may name `return_number`, `number_of_returns` and `beam`.
        """


@runtime_checkable
class SweepBackend(Protocol):
    def start_sweep(self, request: SweepRequest, scenes: Iterable[Snapshot]) -> PendingSweep | None:
        """Starts a sweep through one scene for each slice, and does not wait for it.

        None means that the back end cannot make this sweep, which must then be traced.
        """
