"""Checks in a child process whether Eevee runs, since it crashes without a graphics context."""

import subprocess
import sys
from functools import cache

import bpy

from ...sim.base.errors import SetupError

_TIME_LIMIT_S = 120
_PREFIX = "Sensorscape's device: "
# This engine opens the context that Eevee would, and spares the wait for Eevee's shaders.
_SCRIPT = f"""
import bpy, gpu, os
class Probe(bpy.types.RenderEngine):
    bl_idname = bl_label = "PROBE"
    bl_use_gpu_context = True
    def render(self, depsgraph):
        print("\\n" + {_PREFIX!r} + gpu.platform.renderer_get(), flush=True)
        os._exit(0)  # bpy 4.5 would hang on exit
bpy.utils.register_class(Probe)
bpy.context.scene.render.engine = "PROBE"
bpy.context.scene.render.resolution_percentage = 1
bpy.ops.render.render()
"""


@cache
def eevee_device() -> str:
    """Returns the name of the graphics device. Raises `SetupError` if Eevee cannot open one."""
    if not bpy.app.background:  # a window has a context already
        import gpu

        return str(gpu.platform.renderer_get())
    if bpy.app.binary_path:
        command = [bpy.app.binary_path, "--background", "--factory-startup", "--python-expr"]
    else:
        command = [sys.executable, "-c", f"import sys; sys.path += {sys.path!r}; exec(sys.argv[1])"]
    try:
        child = subprocess.run(
            [*command, _SCRIPT],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_TIME_LIMIT_S,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise _no_context_error(type(error).__name__) from None
    for line in child.stdout.splitlines():
        if line.startswith(_PREFIX):
            return line.removeprefix(_PREFIX)
    error_lines = child.stderr.strip().splitlines() or [f"exit status {child.returncode}"]
    raise _no_context_error(error_lines[-1][:200])


def _no_context_error(cause: str) -> SetupError:
    remedy = "Install the graphics driver"
    if sys.platform == "linux":
        remedy += " with its EGL library (without a GPU: apt install libegl1 libgl1-mesa-dri)"
    return SetupError(
        f"Eevee cannot open a graphics context on this machine ({cause}). "
        f"{remedy}, or choose the back end 'cycles' or 'embree'."
    )
