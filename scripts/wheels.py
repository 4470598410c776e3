"""Finding our dependencies in a Blender that has no network and no pip."""

import hashlib
import importlib
import importlib.util
import platform
import shutil
import sys
import tempfile
import zipfile
from pathlib import Path

from ..sim.base.errors import SetupError
from ..sim.base.user_folders import cache_folder

_NEEDED = (
    "numba",
    "embreex",
    "rasterio",
    "laspy",
    "lazrs",
    "wgpu",
    "yaml",
    "rosbags",
    "lxml",
    "manifold3d",
    "websockets",
)
_PYTHON = f"{sys.version_info[0]}.{sys.version_info[1]}"


def find_dependencies(root: Path) -> None:
    """Looks in Python itself, then among this copy's own wheels, then in an installed extension."""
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
    return [name for name in _NEEDED if importlib.util.find_spec(name) is None]


def _installed_packages(extensions: Path) -> Path | None:
    """Where Blender unpacks extensions' wheels. With --factory-startup it does not look there."""
    folder = extensions / ".local" / "lib" / f"python{_PYTHON}" / "site-packages"
    return folder if (folder / "embreex").is_dir() else None


def _fits(wheel: str) -> bool:
    python, abi, platforms = wheel.removesuffix(".whl").split("-")[-3:]
    python_tag = f"cp{_PYTHON.replace('.', '')}"
    if abi not in ("none", "abi3") and python != python_tag:
        return False
    system = {"linux": "linux", "darwin": "macosx", "win32": "win"}.get(sys.platform, sys.platform)
    machine = platform.machine().lower()
    return platforms == "any" or (
        system in platforms and (machine in platforms or "universal2" in platforms)
    )


def _unpacked(wheels: list[Path]) -> Path:
    """Unpacks once into a cache. Several jobs of a farm may try that at the same moment."""
    key = hashlib.sha256(" ".join(path.name for path in wheels).encode()).hexdigest()[:16]
    folder = cache_folder() / f"wheels-{key}"
    if folder.is_dir():
        return folder
    staging = Path(tempfile.mkdtemp(dir=folder.parent))
    try:
        for wheel in wheels:
            with zipfile.ZipFile(wheel) as archive:
                archive.extractall(staging)
        staging.rename(folder)
    except (OSError, zipfile.BadZipFile) as error:
        if not folder.is_dir():
            raise SetupError(
                f"{wheel}: cannot be unpacked into {folder.parent} ({error}). "
                "Check the free space there, and unpack the extension's archive again."
            ) from error
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    return folder
