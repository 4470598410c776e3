"""Embree 4's C interface, from the library inside the `embreex` wheel."""

import ctypes
import importlib.util
import sys
from contextlib import suppress
from ctypes import c_char_p, c_int, c_size_t, c_ssize_t, c_uint, c_void_p
from functools import cache
from pathlib import Path

from ...base.errors import SetupError

# From Embree's rtcore headers.
GEOMETRY_TRIANGLE = 0
GEOMETRY_INSTANCE_ARRAY = 122
BUFFER_INDEX = 0
BUFFER_VERTEX = 1
BUFFER_TRANSFORM = 23
FORMAT_UINT = 0x5001
FORMAT_UINT3 = 0x5003
FORMAT_FLOAT3 = 0x9003
FORMAT_FLOAT3X4_ROW_MAJOR = 0x9134
SCENE_DYNAMIC = 1 << 0
SCENE_ROBUST = 1 << 2
QUALITY_LOW = 0
QUALITY_MEDIUM = 1
QUALITY_HIGH = 2
QUALITY_REFIT = 3
QUERY_COHERENT = 1 << 16
ALL_FEATURES = 0xFFFFFFFF
PROPERTY_VERSION = 0
PROPERTY_NATIVE_PACKETS = {16: 34, 8: 33, 4: 32}
ERROR_OUT_OF_MEMORY = 4

_INTERSECT = (None, c_void_p, c_void_p, c_void_p, c_void_p)
_SIGNATURES = {
    "rtcNewDevice": (c_void_p, c_char_p),
    "rtcGetDeviceError": (c_int, c_void_p),
    "rtcGetDeviceProperty": (c_ssize_t, c_void_p, c_int),
    "rtcNewScene": (c_void_p, c_void_p),
    "rtcSetSceneFlags": (None, c_void_p, c_int),
    "rtcSetSceneBuildQuality": (None, c_void_p, c_int),
    "rtcAttachGeometryByID": (None, c_void_p, c_void_p, c_uint),
    "rtcCommitScene": (None, c_void_p),
    "rtcGetSceneBounds": (None, c_void_p, c_void_p),
    "rtcReleaseScene": (None, c_void_p),
    "rtcNewGeometry": (c_void_p, c_void_p, c_int),
    "rtcSetNewGeometryBuffer": (c_void_p, c_void_p, c_int, c_uint, c_int, c_size_t, c_size_t),
    "rtcUpdateGeometryBuffer": (None, c_void_p, c_int, c_uint),
    "rtcSetGeometryBuildQuality": (None, c_void_p, c_int),
    "rtcSetGeometryTimeStepCount": (None, c_void_p, c_uint),
    "rtcSetGeometryInstancedScenes": (None, c_void_p, c_void_p, c_size_t),
    "rtcSetGeometryUserData": (None, c_void_p, c_void_p),
    "rtcSetGeometryIntersectFilterFunction": (None, c_void_p, c_void_p),
    "rtcCommitGeometry": (None, c_void_p),
    "rtcReleaseGeometry": (None, c_void_p),
    "rtcIntersect4": _INTERSECT,
    "rtcIntersect8": _INTERSECT,
    "rtcIntersect16": _INTERSECT,
}


class IntersectArguments(ctypes.Structure):
    _fields_ = (
        ("flags", c_uint),
        ("feature_mask", c_uint),
        ("context", c_void_p),
        ("filter", c_void_p),
        ("intersect", c_void_p),
        ("min_width_factor", ctypes.c_float),
    )


@cache
def load() -> ctypes.CDLL:
    """Returns the Embree library, with the signatures set for the functions that we call."""
    spec = importlib.util.find_spec("embreex")
    if spec is None or spec.origin is None:
        raise SetupError("The package embreex is missing. Install it: pip install embreex")
    package = Path(spec.origin).parent
    folders = (package.with_name("embreex.libs"), package / ".dylibs", package)
    found = [path for folder in folders for path in sorted(folder.glob("*embree4*"))]
    if not found:
        raise SetupError(
            f"{package}: holds no Embree 4 library. Upgrade it: pip install 'embreex>=4.4'"
        )
    _load_blenders_libraries_first()
    try:
        library, without_gil = ctypes.PyDLL(str(found[0])), ctypes.CDLL(str(found[0]))
    except OSError as error:
        raise SetupError(f"{found[0]}: cannot be loaded ({error}). Reinstall embreex.") from error
    for name, (result, *arguments) in _SIGNATURES.items():
        # Threads that hand the GIL over for each short call spend their time waiting for it.
        is_long = name.startswith(("rtcCommitScene", "rtcIntersect"))
        setattr(library, name, function := getattr(without_gil if is_long else library, name))
        function.restype, function.argtypes = result, arguments
    return library


def _load_blenders_libraries_first() -> None:
    """Lets bpy load later on Windows, which gives it the first library that has the right name."""
    if sys.platform != "win32" or "bpy" in sys.modules:
        return
    if (spec := importlib.util.find_spec("bpy")) and spec.origin:
        for name in ("tbb12.dll", "embree4.dll"):
            with suppress(OSError):  # importing bpy will report it
                ctypes.CDLL(str(Path(spec.origin).with_name(name)))


@cache
def device(threads: int) -> int:
    """Returns the handle of an Embree device, which lives as long as the process."""
    handle: int | None = load().rtcNewDevice(f"threads={threads}".encode())
    if not handle:
        raise SetupError("Embree cannot run on this processor. It needs SSE2 or NEON.")
    return handle
