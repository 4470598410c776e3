"""The cache folder, which holds fetched maps, compiled kernels and unpacked wheels."""

import atexit
import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

# While Sensorscape is enabled as an extension, this gives the folder that Blender keeps for it.
extension_folders: list[Callable[[], str]] = []


def cache_folder() -> Path:
    """Returns `SENSORSCAPE_CACHE`, the extension's or the user's folder, or a temporary one."""
    if chosen := os.environ.get("SENSORSCAPE_CACHE"):
        return Path(chosen)
    with suppress(OSError, RuntimeError):  # a user on a render farm may have no home
        folder = Path(extension_folders[0]()) if extension_folders else _system_folder()
        if folder.is_absolute():  # "~" stays as it is for such a user
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                return folder
    return _temporary_folder()


def _system_folder() -> Path:
    import platformdirs  # late, as `scripts/run.py` loads this module before the wheels are found

    return platformdirs.user_cache_path("sensorscape", appauthor=False, opinion=False)


@cache
def _temporary_folder() -> Path:
    """Makes a private folder, because anyone could plant code in one with a guessable name."""
    folder = Path(tempfile.mkdtemp(prefix="sensorscape-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder
