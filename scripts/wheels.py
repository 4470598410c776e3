"""Finds Sensorscape's dependencies in a Blender that has no network and no pip.

Only `run.py` uses this, in a process of its own. An enabled extension gets its wheels from Blender,
and may not change the search path.
"""

import hashlib
import importlib
import importlib.util
import platform
import re
import secrets
import shutil
import sys
import zipfile
from pathlib import Path

from ..sim.base.errors import SetupError
from ..sim.base.files import when_released
from ..sim.base.user_folders import cache_folder
from ..stage.runtime.environment import DEPENDENCIES

_PYTHON = f"{sys.version_info[0]}.{sys.version_info[1]}"
_LIBRARY_FOLDER = re.compile(r"^[^/]+\.data/(platlib|purelib)/(?=.)")  # belongs beside the modules


def find_dependencies(root: Path) -> None:
    """Makes the dependencies importable, or raises a `SetupError` that names the missing ones.

    They may be in Python itself, in an installed extension, or in the wheels below `root`.
    """
    if not _missing():
        return
    wheels = [path for path in sorted((root / "wheels").glob("*.whl")) if _fits(path.name)]
    folder = _installed_packages(root.parent.parent)
    if not folder and any(path.name.startswith("numba-") for path in wheels):
        folder = _unpacked(wheels)
    if not folder and "bpy" in sys.modules:
        folder = _installed_packages(Path(sys.modules["bpy"].utils.user_resource("EXTENSIONS")))
    if folder:
        sys.path.append(str(folder))  # last, so that Blender's own packages win
        importlib.invalidate_caches()
    if missing := _missing():
        raise SetupError(
            f"This Blender's Python {_PYTHON} lacks {', '.join(missing)}. Install the Sensorscape "
            "extension built for this Blender and platform, or unpack its archive and run the "
            "scripts/run.py inside it."
        )


def _missing() -> list[str]:
    return [name for name in DEPENDENCIES if importlib.util.find_spec(name) is None]


def _installed_packages(extensions: Path) -> Path | None:
    """Returns the folder of extensions' unpacked wheels, which --factory-startup leaves out."""
    folder = extensions / ".local" / "lib" / f"python{_PYTHON}" / "site-packages"
    return folder if (folder / "embreex").is_dir() else None


def _fits(wheel: str) -> bool:
    """Tells by its file name whether a wheel is for this Python and platform."""
    python, abi, platforms = wheel.removesuffix(".whl").split("-")[-3:]
    if abi not in ("none", "abi3") and python != f"cp{_PYTHON.replace('.', '')}":
        return False
    system = {"linux": "linux", "darwin": "macosx", "win32": "win"}.get(sys.platform, sys.platform)
    machine = platform.machine().lower()
    fits_machine = machine in platforms or "universal2" in platforms
    return platforms == "any" or (system in platforms and fits_machine)


def _unpacked(wheels: list[Path]) -> Path:
    """Unpacks the wheels once into the cache. Several jobs may safely try that at once."""
    # The cache folder is found with platformdirs, which is imported straight from its wheel.
    sys.path += [str(wheel) for wheel in wheels if wheel.name.startswith("platformdirs-")]
    key = hashlib.sha256(" ".join(path.name for path in wheels).encode()).hexdigest()[:16]
    try:
        folder = cache_folder() / f"wheels-{key}"
    except ImportError:
        raise SetupError(
            f"{wheels[0].parent}: lacks platformdirs. Unpack the extension's archive again."
        ) from None
    if folder.is_dir():
        return folder
    staging, wheel = folder.with_name(f".{secrets.token_hex(6)}"), wheels[0]
    try:
        for wheel in wheels:
            with zipfile.ZipFile(wheel) as archive:
                for member in archive.infolist():  # on Windows, manifold3d has its DLLs there
                    member.filename = _LIBRARY_FOLDER.sub("", member.filename)
                    archive.extract(member, staging)
        when_released(staging.rename, folder)
    except (OSError, zipfile.BadZipFile) as error:
        if not folder.is_dir():
            raise SetupError(
                f"{wheel}: cannot be unpacked into {folder.parent} ({error}). "
                "Check the free space there, and unpack the extension's archive again."
            ) from error
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    return folder
