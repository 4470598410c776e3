"""Finds the files that a model refers to. Nothing is ever fetched."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

_SEARCH_PATHS = (
    "GZ_SIM_RESOURCE_PATH", "IGN_GAZEBO_RESOURCE_PATH", "GAZEBO_MODEL_PATH", "ROS_PACKAGE_PATH",
    "AMENT_PREFIX_PATH",
)  # fmt: skip
_TEXTURE_DIRS = ".", "textures", "../materials/textures", "../textures", "../../materials/textures"
_MAX_CHARACTERS = 4096


def find_texture(reference: str, folder: Path) -> Path | None:
    """Returns the file that a reference names, or one of that name in a usual texture folder."""
    name = re.split(r"[/\\]", reference.strip())[-1]
    usual = (f"{place}/{name}" for place in _TEXTURE_DIRS)
    found = (find_path(candidate, folder) for candidate in (reference, *usual))
    return next((path for path in found if path and path.is_file()), None)


def find_path(reference: str, folder: Path) -> Path | None:
    """Returns the local file or folder that a path or URL means in `folder`, in any letter case."""
    text = reference.strip().replace("\\", "/")
    spellings = dict.fromkeys((text, unquote(text))) if 0 < len(text) < _MAX_CHARACTERS else {}
    paths = (path for spelling in spellings for path in _candidates(spelling, folder))
    return next(filter(None, map(_in_any_case, paths)), None)


def reference_to(target: Path, folder: Path) -> str:
    """Returns a URL for a file, relative to `folder`. Spaces stay, as few readers decode them."""
    try:
        text = Path(os.path.relpath(target, folder)).as_posix()
    except ValueError:  # on another drive
        return target.as_uri()
    return text.replace("%", "%25").replace("#", "%23")


def _candidates(text: str, folder: Path) -> Iterator[Path]:
    if found := re.match(r"(?i)(?:model|package)://([^/]+)/*(.*)", text):
        yield from (root / found[2] for root in _package_roots(found[1], folder))
        if not found[2]:
            return
        # The model's folder may have been renamed.
        for parent in (folder, *folder.parents):
            if (parent / "model.config").exists() or (parent / "package.xml").exists():
                yield parent / found[2]
        return
    text = re.sub(r"(?i)^file:(//localhost(?=/)|//)?(/(?=[a-z]:))?", "", text)
    if not re.match(r"//|\w\w+://", text):  # either would be another machine
        yield from (folder / text, folder / text.lstrip("/"))


def _package_roots(name: str, folder: Path) -> Iterator[Path]:
    ancestors = (folder, *folder.parents)
    yield from (parent for parent in ancestors if parent.name == name)
    yield from (parent / name for parent in ancestors)
    for variable in _SEARCH_PATHS:
        for place in map(Path, filter(None, os.environ.get(variable, "").split(os.pathsep))):
            yield from (place / name, place / "share" / name, place.parent / name)


def _in_any_case(path: Path) -> Path | None:
    with suppress(OSError, ValueError):
        path = Path(os.path.abspath(path))  # noqa: PTH100  (its folder may not exist yet)
        if path.exists():
            return path
        found = Path(path.anchor)
        for part in path.parts[1:]:
            if not (found / part).exists():
                part = min(p.name for p in found.iterdir() if p.name.lower() == part.lower())
            found /= part
        return found
    return None
