"""The compiled shaders, and the buffers that are bound to them."""

import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import wgpu

from ...base.errors import InputError
from ...rays.query import Query

_TIMEOUT_S = 120.0  # for one submission, which takes seconds even on a software adapter


class GpuError(InputError):
    """The scene is too large for the GPU, or its driver has failed."""


class Shader:
    """A compute pipeline for one entry point of a WGSL file, with `prelude` put before the file."""

    def __init__(
        self, device: Any, file: str, entry_point: str, group_size: int, prelude: str = ""
    ) -> None:
        self.device = device
        self.bytes_uploaded = 0
        self._group_size = group_size
        code = prelude + Path(__file__).with_name(file).read_text("utf-8")
        stage = {"module": device.create_shader_module(code=code), "entry_point": entry_point}
        self._pipeline = device.create_compute_pipeline(layout="auto", compute=stage)
        self._layouts: dict[int, Any] = {}

    def buffer(self, size: int, usage: str) -> Any:
        try:
            return self.device.create_buffer(size=size, usage=usage)
        except wgpu.GPUError as error:
            raise GpuError(
                f"The GPU has no room for another {size >> 20} MB. "
                "Crop or simplify the scene, or choose the back end 'embree'."
            ) from error

    def upload(self, array: np.ndarray) -> Any:
        """Returns a new storage buffer with the array's contents."""
        buffer = self.buffer(array.nbytes, "STORAGE|COPY_DST")
        self.write(buffer, array)
        return buffer

    def write(self, buffer: Any, array: np.ndarray) -> None:
        self.device.queue.write_buffer(buffer, 0, np.ascontiguousarray(array))
        self.bytes_uploaded += array.nbytes

    def bind(self, group: int, *buffers: Any) -> Any:
        """Returns a bind group with the buffers in the order of their bindings. None skips one."""
        if group not in self._layouts:
            self._layouts[group] = self._pipeline.get_bind_group_layout(group)
        entries = [{"binding": i, "resource": {"buffer": b}} for i, b in enumerate(buffers) if b]
        return self.device.create_bind_group(layout=self._layouts[group], entries=entries)

    def dispatch(self, compute_pass: Any, groups: tuple[Any, ...], invocations: int) -> None:
        compute_pass.set_pipeline(self._pipeline)
        for number, group in enumerate(groups):
            compute_pass.set_bind_group(number, group)
        compute_pass.dispatch_workgroups(-(-invocations // self._group_size))


class TraceShader(Shader):
    """The pipeline of `trace.wgsl`.

    With `counting`, a ray reports how many nodes, triangles and instances it visited, not its hit.
    """

    TREE, RAYS, QUERY = range(3)  # the bind groups

    def __init__(self, device: Any, counting: bool) -> None:
        prelude = f"const COUNTING = {str(counting).lower()};\n"
        super().__init__(device, "trace.wgsl", "main", 64, prelude)

    def bind_rays(self, query: Query, rays: np.ndarray, slots: np.ndarray) -> Any:
        """Uploads some rays of a query, each with the slot of the buffer that its hit goes to."""
        rows = np.zeros((len(rays), 2, 4), np.uint32)
        rows[:, 0, :3], rows[:, 1, 3] = query.directions[rays].view(np.uint32), slots
        if len(query.pose_index):
            rows[:, 0, 3] = query.pose_index[rays]
        if len(query.origins_m):
            rows[:, 1, :3] = query.origins_m[rays].view(np.uint32)
        return self.bind(self.RAYS, self.upload(rows))


@contextmanager
def gpu_errors(device_name: str) -> Iterator[None]:
    """Turns what wgpu raises for a lost or exhausted device into a `GpuError`."""
    try:
        yield
    except (wgpu.GPUError, RuntimeError) as error:
        cause = " ".join(str(error).split())
        raise GpuError(
            f"The GPU {device_name} has failed ({cause}). "
            "Update the graphics driver, or choose the back end 'embree'."
        ) from error


def wait_for(promise: Any) -> None:
    """Waits for one of wgpu's promises. Its own wait never ends if a lost GPU does not reply."""
    outcome = Future[None]()

    def wait() -> None:
        try:
            outcome.set_result(promise.sync_wait())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=wait, name="sensorscape-gpu", daemon=True).start()
    try:
        outcome.result(_TIMEOUT_S)
    except TimeoutError:
        raise RuntimeError(f"no reply within {_TIMEOUT_S:g} s") from None
