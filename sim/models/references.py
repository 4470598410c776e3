"""Finds the files that a model refers to. Nothing is ever fetched."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from pathlib import Path
from urllib.parse import quote, unquote

from ..base.errors import warn

_SEARCH_PATHS = (
    "GZ_SIM_RESOURCE_PATH", "IGN_GAZEBO_RESOURCE_PATH", "GAZEBO_MODEL_PATH", "ROS_PACKAGE_PATH",
    "AMENT_PREFIX_PATH",
)  # fmt: skip
_TEXTURE_DIRS = ".", "textures", "../materials/textures", "../textures", "../../materials/textures"
_MAX_CHARACTERS = 4096
_FUEL_URL = re.compile(
    r"(?i)https?://(?P<host>[^/]+)/+(?:\d+\.\d+/+)?(?P<owner>[^/]+)/+(?P<kind>models|worlds)/+"
    r"(?P<name>[^/]+)(?:/+(?P<version>[0-9]{1,9}|tip))?(?:/+files/+(?P<file>.*))?/*"
)
_FUEL_CACHES = ("GZ_FUEL_CACHE_PATH", "IGN_FUEL_CACHE_PATH")
_FUEL_HOSTS = ("fuel.gazebosim.org", "fuel.ignitionrobotics.org")  # one server, renamed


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
    if found := _FUEL_URL.fullmatch(text):
        yield from _fuel_candidates(found, folder)
        return
    text = re.sub(r"(?i)^file:(//localhost(?=/)|//)?(/(?=[a-z]:))?", "", text)
    if not re.match(r"//|\w\w+://", text):  # either would be another machine
        yield from (folder / text, folder / text.lstrip("/"))


def _fuel_candidates(url: re.Match[str], folder: Path) -> Iterator[Path]:
    """Yields the places of a Fuel model or its file: in Gazebo's cache, or unpacked by hand."""
    name, file, wanted = unquote(url["name"]), url["file"] or "", (url["version"] or "tip").lower()
    versions = _cached_versions(url, folder)
    yield from (root / file for root in versions if wanted in ("tip", root.name))
    for spelling in dict.fromkeys((name, name.replace(" ", "_"))):
        roots = filter(None, map(_in_any_case, _package_roots(spelling, folder)))
        yield from (root / file for root in roots if (root / "model.config").is_file())
    for root in versions if wanted != "tip" else ():
        if root.name != wanted and _in_any_case(root / file):
            warn(f"{root}: is used, because version {wanted} of '{name}' is not in Fuel's cache.")
            yield root / file


def _cached_versions(url: re.Match[str], folder: Path) -> list[Path]:
    """Returns the folders of a Fuel model's versions, the newest first."""
    host, name = url["host"].lower(), unquote(url["name"])
    hosts = dict.fromkeys((host, *_FUEL_HOSTS) if host in _FUEL_HOSTS else (host,))
    caches = [Path(place) for key in _FUEL_CACHES if (place := os.environ.get(key))]
    caches += [Path.home() / ".gz/fuel", Path.home() / ".ignition/fuel"]
    caches += [parent.parent for parent in folder.parents if parent.name in hosts]
    places = (
        cache / server / unquote(url["owner"]) / url["kind"] / spelling
        for cache, server, spelling in product(caches, hosts, (name, quote(name)))
    )
    models = filter(None, map(_in_any_case, places))
    versions = (root for model in models for root in model.glob("*") if root.name.isdecimal())
    return sorted(versions, key=lambda root: -int(root.name))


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
