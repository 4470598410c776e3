"""A command's source, which is a scenario or a .blend file."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...sim.base.errors import InputError
from ...sim.base.files import StrPath, check_new_folder, whole_folder
from ...sim.base.progress import announce
from ..runtime.environment import require_blender


def is_blend(source: Path) -> bool:
    if (source / "scene.blend").is_file():
        raise InputError(f"{source}: is a folder. Give {source / 'scene.blend'}.")
    return source.suffix.lower() == ".blend"


@contextmanager
def prefix_errors(source: Path, *unless_about: Path) -> Iterator[None]:
    """Names the source in errors about its settings, which know only their key or object."""
    try:
        yield
    except InputError as error:
        named = (source, *unless_about)
        if str(error).startswith(
            tuple(f"{path}{end}" for path in named for end in (":", ",", os.sep))
        ):
            raise
        raise InputError(f"{source}: {error}{_relinking_advice(source)}") from error


def _relinking_advice(source: Path) -> str:
    if not (is_blend(source) and "bpy" in sys.modules):
        return ""
    from .relinking import missing_files

    return " Files of it are missing: 'build --relink' finds them." if missing_files() else ""


def open_source(source: Path, is_quiet: bool = False) -> Any:
    """Opens or builds the scene."""
    from ...sim.simulation.scenario import load_scenario

    scenario = None if is_blend(source) else load_scenario(source)
    require_blender()
    from ..scenes.blend_files import open_blend
    from ..scenes.scenes import build_scene

    if scenario is None:
        return open_blend(source)
    if not is_quiet:
        announce(f"Building the scene of {source}")
    with prefix_errors(source):
        return build_scene(scenario)


def pack(source: StrPath, folder: StrPath) -> Path:
    """Gives the packed .blend file. The source replaces the file that is open in this process."""
    check_new_folder(Path(folder))
    scene = open_source(Path(source))
    from .packing import SCENE, pack_scene

    with whole_folder(Path(folder)) as draft, prefix_errors(Path(source)):
        pack_scene(scene, draft)
    return Path(folder, SCENE)
