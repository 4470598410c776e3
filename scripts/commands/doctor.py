"""Check that this machine has everything that Sensorscape needs."""

import argparse
import importlib
import platform
from collections.abc import Callable
from contextlib import closing
from functools import partial

from ...sim.base.errors import SensorscapeError, SetupError
from ...sim.base.version import VERSION
from ...stage.runtime.environment import BLENDER_FOR_PYTHON, DEPENDENCIES, require_blender
from . import FAILURE, Outcome


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def execute(options: argparse.Namespace) -> Outcome:
    machine = f"{platform.system()} {platform.machine()}"
    probes: dict[str, Callable[[], str]] = {
        "sensorscape": lambda: VERSION,
        "python": lambda: f"{platform.python_version()} on {machine}",
        **{name: partial(_package, name) for name in ("numpy", *DEPENDENCIES)},
        "projections": _projections,
        "rays": _rays,
        "gpu": _gpu,
        "blender": _blender,
        "cycles": _cycles,
        "eevee": _eevee,
    }
    checks = {name: _check(probe) for name, probe in probes.items()}
    lines = [f"{'ok' if ok else 'FAIL':5}{name:13}{text}" for name, (ok, text) in checks.items()]
    facts = {name: {"ok": ok, "detail": text} for name, (ok, text) in checks.items()}
    is_ok = all(ok for ok, _ in checks.values())
    return Outcome({"ok": is_ok, "checks": facts}, "\n".join(lines), 0 if is_ok else FAILURE)


def _check(probe: Callable[[], str]) -> tuple[bool, str]:
    try:
        return True, probe()
    except SensorscapeError as error:
        return False, str(error)
    except Exception as error:  # a broken installation can fail in any way
        cause = f"{type(error).__name__}: {error}"
        return False, f"{cause}. Reinstall Sensorscape with its dependencies."


def _package(name: str) -> str:
    return str(getattr(importlib.import_module(name), "__version__", "present"))


def _projections() -> str:
    import rasterio

    try:
        rasterio.crs.CRS.from_epsg(32633)
    except rasterio.errors.CRSError as error:
        raise SetupError(
            f"PROJ's database is unusable ({error}). Unset PROJ_DATA and PROJ_LIB."
        ) from None
    return f"GDAL {rasterio.__gdal_version__}, PROJ {rasterio.__proj_version__}"


def _rays() -> str:
    import numpy as np

    from ...sim.backends.choosing import open_backend
    from ...sim.backends.ground import Ground
    from ...sim.base.threads import thread_count
    from ...sim.rays import Batch, Mesh, Snapshot

    # Hitting the second instance proves that we read hits as this Embree lays them out.
    triangle = Mesh.of(np.array([[-1, -1, 0], [1, -1, 0], [0, 1, 0]]), np.arange(3))
    placements = np.tile(np.eye(4, dtype=np.float32)[:3], (2, 1, 1))
    placements[1, 2, 3] = 2
    ground = Ground(Snapshot((Batch(triangle, placements, np.array([7, 8], np.uint32)),)))
    heights_m, hits = ground.look_down(np.zeros((1, 2)))
    if not (np.isclose(heights_m[0], 2) and hits.instance[0] == 8):
        raise SetupError("A test ray gave a wrong answer. Install embreex 4.4 from its wheel.")
    return f"{open_backend('embree').device}, {thread_count()} threads"


def _gpu() -> str:
    from ...sim.backends.choosing import open_backend
    from ...sim.backends.gpu.adapters import adapters, name_of

    found = "; ".join(map(name_of, adapters())) or "none"
    with closing(open_backend("auto")) as chosen:
        return f"{found}. 'auto' takes {chosen.device if chosen.name == 'gpu' else 'Embree'}"


def _blender() -> str:
    require_blender()
    import bpy

    version = bpy.app.version_string
    if bpy.app.version < (4, 5):
        raise SetupError(f"Blender {version} is too old. Use 4.5 LTS or 5.2 LTS.")
    is_tested = version.startswith(tuple(BLENDER_FOR_PYTHON.values()))
    return str(version if is_tested else f"{version}, untested; 4.5 LTS and 5.2 LTS are tested")


def _cycles() -> str:
    require_blender()
    from ...stage.rendering.cycles_devices import GPU_KINDS, gpu_names, has_denoiser

    gpus = [f"{name} ({kind})" for kind in GPU_KINDS for name in gpu_names(kind)]
    return ", ".join(["CPU", *gpus]) + ("" if has_denoiser() else "; built without a denoiser")


def _eevee() -> str:
    require_blender()
    from ...stage.rendering.eevee_probe import eevee_device

    try:
        return eevee_device()
    except SetupError as error:  # only the `eevee` back end needs it
        return f"none. {error}"
