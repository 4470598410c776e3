"""The compiled shader, and the buffers that are bound to it."""

from pathlib import Path
from typing import Any

import numpy as np
import wgpu

from ...base.errors import SensorscapeError

_RAYS_PER_GROUP = 64  # the shader's workgroup size


class TraceShader:
    """The compute pipeline of `trace.wgsl`.

    With `counting`, a ray reports how many nodes, triangles and instances it visited, not its hit.
    """

    LAYER, RAYS, QUERY = range(3)  # the bind groups

    def __init__(self, device: Any, counting: bool) -> None:
        self.device = device
        self.bytes_uploaded = 0
        source = Path(__file__).with_name("trace.wgsl").read_text("utf-8")
        code = f"const COUNTING = {str(counting).lower()};\n{source}"
        stage = {"module": device.create_shader_module(code=code), "entry_point": "main"}
        self._pipeline = device.create_compute_pipeline(layout="auto", compute=stage)
        self._layouts = [self._pipeline.get_bind_group_layout(group) for group in range(3)]

    def buffer(self, size: int, usage: str) -> Any:
        try:
            return self.device.create_buffer(size=size, usage=usage)
        except wgpu.GPUError as error:
            raise SensorscapeError(
                f"The GPU has no room for another {size >> 20} MB. "
                "Crop or simplify the scene, or choose the back end 'embree'."
            ) from error

    def upload(self, array: np.ndarray) -> Any:
        buffer = self.buffer(array.nbytes, "STORAGE|COPY_DST")
        self.device.queue.write_buffer(buffer, 0, np.ascontiguousarray(array))
        self.bytes_uploaded += array.nbytes
        return buffer

    def bind(self, group: int, *buffers: Any) -> Any:
        entries = [{"binding": i, "resource": {"buffer": b}} for i, b in enumerate(buffers)]
        return self.device.create_bind_group(layout=self._layouts[group], entries=entries)

    def dispatch(self, encoder: Any, groups: tuple[Any, Any, Any], ray_count: int) -> None:
        compute_pass = encoder.begin_compute_pass()
        compute_pass.set_pipeline(self._pipeline)
        for number, group in enumerate(groups):
            compute_pass.set_bind_group(number, group)
        compute_pass.dispatch_workgroups(-(-ray_count // _RAYS_PER_GROUP))
        compute_pass.end()
