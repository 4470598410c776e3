"""Where we keep what can be made again."""

import atexit
import os
import shutil
import sys
import tempfile
from functools import cache
from pathlib import Path


def cache_folder() -> Path:
    """The user's own, or a temporary one where that cannot be written."""
    try:
        named = os.environ.get("LOCALAPPDATA" if os.name == "nt" else "XDG_CACHE_HOME")
        usual = "Library/Caches" if sys.platform == "darwin" else ".cache"
        folder = Path(named or Path.home() / usual, "sensorscape")
        folder.mkdir(parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            return folder
    except (OSError, RuntimeError):  # a farm's user may have no home
        pass
    return _temporary_folder()


@cache
def _temporary_folder() -> Path:
    """A private one: code from a guessable place in the shared one could be anybody's."""
    folder = Path(tempfile.mkdtemp(prefix="sensorscape-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder
