"""The cache folder, which holds fetched maps, compiled kernels and unpacked wheels."""

import atexit
import os
import shutil
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    """Returns `SENSORSCAPE_CACHE`, the user's cache folder or, failing that, a temporary one."""
    if chosen := os.environ.get("SENSORSCAPE_CACHE"):
        return Path(chosen)
    with suppress(OSError, RuntimeError):  # a user on a render farm may have no home
        folder = platformdirs.user_cache_path("sensorscape", appauthor=False, opinion=False)
        if folder.is_absolute():  # "~" stays as it is for such a user
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                return folder
    return _temporary_folder()


@cache
def _temporary_folder() -> Path:
    """Makes a private folder, because anyone could plant code in one with a guessable name."""
    folder = Path(tempfile.mkdtemp(prefix="sensorscape-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder
