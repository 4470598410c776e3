"""The back end `auto`, which uses a GPU only while that is right, faster and working."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ..base.errors import SetupError, warn
from ..geometry.poses import TimedPoses
from ..rays import Hits, RayBackend, RayTable, Snapshot
from ..rays.sweeps import PendingSweep, SweepRequest
from .embree.backend import EmbreeBackend
from .gpu.adapters import name_of
from .gpu.backend import GpuBackend
from .gpu.shader import GpuError
from .gpu_check import gpu_problem


def checked_gpu_or_embree(adapter: Any) -> RayBackend:
    """Returns a back end on the adapter if it passes its check, and otherwise Embree."""
    try:
        if not (problem := gpu_problem(adapter)):
            return GpuWithFallback(GpuBackend(adapter))
        reason = f"The GPU {name_of(adapter)} {problem}."
    except (GpuError, SetupError) as error:
        reason = str(error)
    warn(f"{reason} Rays are traced on the processor instead.")
    return EmbreeBackend()


class GpuWithFallback:
    """Traces on a GPU until that runs out of memory or is lost, and with Embree from then on."""

    def __init__(self, gpu: GpuBackend) -> None:
        self._gpu = gpu
        self._active: RayBackend = gpu
        self._snapshot = Snapshot()
        self.name, self.device = gpu.name, gpu.device

    def load(self, snapshot: Snapshot, time_s: float = 0.0) -> None:
        self._snapshot = snapshot
        try:
            self._active.load(snapshot)
        except GpuError as error:
            self.fall_back(error)

    def trace(self, rays: RayTable, poses: TimedPoses, near_m: float, far_m: float) -> Hits:
        try:
            return self._active.trace(rays, poses, near_m, far_m)
        except GpuError as error:
            self.fall_back(error)
        return self._active.trace(rays, poses, near_m, far_m)

    def start_sweep(self, request: SweepRequest, scenes: Iterable[Snapshot]) -> PendingSweep | None:
        """See `SweepBackend`."""
        try:
            pending = self._gpu.start_sweep(request, scenes) if self._active is self._gpu else None
        except GpuError as error:
            self.fall_back(error)
            return None
        return pending and _GuardedSweep(pending, self)

    def close(self) -> None:
        self._active.close()

    def fall_back(self, error: GpuError) -> None:
        if self._active is self._gpu:
            self._gpu.close()
            self._active = embree = EmbreeBackend()
            self.name, self.device = embree.name, embree.device
            embree.load(self._snapshot)
            warn(f"{error} From now on, rays are traced on the processor instead.")


class _GuardedSweep:
    def __init__(self, pending: PendingSweep, backend: GpuWithFallback) -> None:
        self._pending, self._backend = pending, backend

    def columns(self, extras: Sequence[str]) -> dict[str, np.ndarray] | None:
        try:
            return self._pending.columns(extras)
        except GpuError as error:
            self._backend.fall_back(error)
            return None
