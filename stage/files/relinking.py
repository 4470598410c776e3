"""Finding the maps, logs and other files of the open scene after they have moved."""

import fnmatch
import itertools
import os
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import bpy

from ...sim.base.errors import InputError, warn
from ...sim.base.files import StrPath, existing_matches
from ..addon.handlers import all_path_rows
from ..addon.properties import ensure_registered
from ..data.property_groups import relative_path
from ..runtime.console import silenced_stdout

_MOST_ENTRIES = 500_000


def missing_files() -> list[str]:
    """Those that the settings name. A model's own file is not needed once it is imported."""
    ensure_registered()
    rows = filter(_is_needed, _lost_rows())
    return list(dict.fromkeys(bpy.path.abspath(row.path) for row in rows))


def relink(folder: StrPath) -> int:
    """Looks below a folder for each missing file, by its name. Gives how many it has found.

    Of several, it takes the one whose folders are most like those before. Blender's own missing
    files, such as textures, are looked for too.
    """
    ensure_registered()
    places = _places_by_name(folder := Path(folder).absolute())
    found = [(row, path) for row in _lost_rows() if (path := _best(row.path, places))]
    home = str(Path(bpy.data.filepath).parent)
    for row, path in found:
        row.path = relative_path(str(path), home) if bpy.data.filepath else str(path)
    if not all(Path(own).exists() for own in bpy.utils.blend_paths(absolute=True)):
        with silenced_stdout():
            bpy.ops.file.find_missing_files(directory=str(folder))
    for lost in missing_files():
        warn(f"{lost}: is still missing, as the folder has none or several. Choose another.")
    return len(found)


def _lost_rows() -> list[Any]:
    return [row for row in all_path_rows() if not existing_matches(bpy.path.abspath(row.path))]


def _is_needed(row: Any) -> bool:
    from ..features.feature import feature_of  # late, as it loads Numba

    return feature_of(row).needs_files


def _places_by_name(folder: Path) -> dict[str, list[str]]:
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder. Choose the one that the files have moved to.")
    places = defaultdict(list, {folder.name: [str(folder.parent)]})
    entries = ((own, name) for own, *lists in os.walk(folder) for name in itertools.chain(*lists))
    for count, (parent, name) in enumerate(entries):
        if count == _MOST_ENTRIES:
            raise InputError(f"{folder}: holds over {_MOST_ENTRIES:,} files. Choose one within it.")
        places[name].append(parent)
    return places


def _best(written: str, places: dict[str, list[str]]) -> Path | None:
    """None if two are as good. The name may be a pattern, and the path one of Windows."""
    name, *before = reversed(re.split(r"[/\\]+", written.rstrip("/\\")))
    names = [name] if name in places else fnmatch.filter(places, name)
    likeness = {
        parent: _shared_length(before, reversed(Path(parent).parts))
        for own in names
        for parent in places[own]
    }
    best = [parent for parent, own in likeness.items() if own == max(likeness.values())]
    return Path(best[0], name) if len(best) == 1 else None


def _shared_length(ours: Iterable[str], theirs: Iterable[str]) -> int:
    return len(list(itertools.takewhile(bool, map(str.__eq__, ours, theirs))))
