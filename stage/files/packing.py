"""Saving the open scene with copies of all the files that it needs."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Scene

from ...sim.base.errors import InputError, warn
from ...sim.base.network import is_url
from ...sim.maps.map_files import find_files
from ...sim.settings.tables import paths_in
from ..addon.handlers import all_path_rows
from ..data.physics import embed_node_bakes
from ..data.property_groups import absolute_path
from ..features.feature import feature_of, features
from ..rigs.sensor_groups import require_plugins
from ..runtime.console import silenced_stdout
from ..scenes.blend_files import save_blend
from ..scenes.scenes import read_scenario

SCENE = "scene.blend"
_FILES = "files"


def pack_scene(scene: Scene, folder: Path) -> None:
    """Into an empty folder. The open file becomes the packed one."""
    require_plugins(scene)
    for url in filter(is_url, paths_in(read_scenario(scene))):
        warn(f"{url}: stays on its server, so the packed scene needs the network or a cache.")
    for feature in features():
        feature.pack(scene)
    _embed_blenders_files()
    embed_node_bakes(scene)

    rows = [row for row in all_path_rows() if feature_of(row).needs_files]
    unneeded = [row for row in all_path_rows() if not feature_of(row).needs_files]
    copies = _Copies(folder)
    places = [
        copies.of(row.path, feature_of(row).files_behind(absolute_path(row.path))) for row in rows
    ]
    blocks = [own for own in _unpacked_blocks() if not _is_scratch(own.filepath)]
    places += [copies.of(own.filepath, _sequence_of(own)) for own in blocks]
    for file in _point_cache(Path(bpy.data.filepath)).glob("*.bphys") if bpy.data.filepath else ():
        _point_cache(folder / SCENE).mkdir(exist_ok=True)
        shutil.copy(file, _point_cache(folder / SCENE))
    save_blend(folder / SCENE)  # so that the paths below start here
    for owner, place in zip([*rows, *blocks], places, strict=True):
        setattr(owner, "path" if owner in rows else "filepath", place)
    for row in unneeded:
        row.path = f"//{Path(row.path).name}"
    save_blend(folder / SCENE)
    (folder / f"{SCENE}1").unlink(missing_ok=True)
    for cache in _modifiers_files(scene):
        warn(f"{cache}: a modifier's cache is not packed. Keep it where the farm can read it.")


class _Copies:
    """Each input gets a folder, in which its files lie to each other as they did."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._places = folder, dict[Path, str]()

    def of(self, written: str, files: Iterable[Path]) -> str:
        if (place := absolute_path(written)) not in self._places:
            files = [Path(os.path.normpath(own)) for own in files]
            root = Path(os.path.commonpath([own.parent for own in (place, *files)]))
            home = Path(_FILES, str(len(self._places) + 1))
            for file in files:
                (target := self._folder / home / file.relative_to(root)).parent.mkdir(
                    parents=True, exist_ok=True
                )
                shutil.copyfile(file, target)
            self._places[place] = f"//{(home / place.relative_to(root)).as_posix()}"
        return self._places[place]


def _embed_blenders_files() -> None:
    try:
        with silenced_stdout():
            if any(own.users_id for own in bpy.data.libraries):
                bpy.ops.object.make_local(type="ALL")
            for block in (*bpy.data.images, *bpy.data.fonts):
                is_file = getattr(block, "source", "FILE") in ("FILE", "TILED") and block.filepath
                if (
                    is_file
                    and block.users
                    and not block.packed_file
                    and block.filepath != "<builtin>"
                ):
                    block.pack()
    except RuntimeError as error:
        cause = str(error).strip().splitlines()[-1].removeprefix("Error: ")[:300]
        raise InputError(f"A file of the scene cannot be packed ({cause}). Restore it.") from None


def _unpacked_blocks() -> list[Any]:
    films = (own for own in bpy.data.images if own.source in ("SEQUENCE", "MOVIE"))
    blocks = (*films, *bpy.data.volumes, *bpy.data.cache_files, *bpy.data.movieclips)
    return [own for own in blocks if own.filepath and own.users]


def _modifiers_files(scene: Scene) -> list[Path]:
    modifiers = [own for obj in scene.objects for own in obj.modifiers]
    domains = [own.domain_settings for own in modifiers if own.type == "FLUID"]
    written = [own.cache_directory for own in domains if own]
    written += [own.filepath for own in modifiers if own.type == "MESH_CACHE"]
    written += [own.filepath for own in modifiers if own.type == "OCEAN" and own.is_cached]
    return [absolute_path(own) for own in written if own]


def _sequence_of(block: Any) -> list[Path]:
    path = absolute_path(block.filepath)
    if not (getattr(block, "is_sequence", False) or getattr(block, "source", "") == "SEQUENCE"):
        return find_files([str(path)])
    start = path.stem.rstrip("0123456789")
    return [
        own
        for own in path.parent.iterdir()
        if own.name.startswith(start) and own.suffix == path.suffix
    ]


def _is_scratch(written: str) -> bool:
    return absolute_path(written).resolve().parent == Path(bpy.app.tempdir).resolve()


def _point_cache(blend: Path) -> Path:
    return blend.with_name(f"blendcache_{blend.stem}")
