"""Opening and packing a source, which is a scenario file or a .blend file."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...sim.base.errors import InputError
from ...sim.base.files import StrPath, check_new_folder, whole_folder
from ...sim.base.progress import announce, stage
from ..runtime.environment import require_blender


def is_blend(source: Path) -> bool:
    if (source / "scene.blend").is_file():
        raise InputError(f"{source}: is a folder. Give {source / 'scene.blend'}.")
    return source.suffix.lower() == ".blend"


@contextmanager
def prefix_errors(source: Path, *unless_about: Path) -> Iterator[None]:
    """Puts the source's path before an `InputError`, unless that starts with one of these paths."""
    try:
        yield
    except InputError as error:
        starts = (f"{path}{end}" for path in (source, *unless_about) for end in (":", ",", os.sep))
        if str(error).startswith(tuple(starts)):
            raise
        raise InputError(f"{source}: {error}{_relinking_advice(source)}") from error


def _relinking_advice(source: Path) -> str:
    if not (is_blend(source) and "bpy" in sys.modules):
        return ""
    from .relinking import missing_files

    return " Some files are missing: 'build --relink' finds them." if missing_files() else ""


def open_source(source: Path, is_quiet: bool = False) -> Any:
    """Opens a .blend file or builds a scenario, and returns the scene."""
    from ...sim.simulation.scenario import load_scenario

    scenario = None if is_blend(source) else load_scenario(source)
    require_blender()
    from ..scenes.blend_files import open_blend
    from ..scenes.scenes import build_scene

    if scenario is None:
        with stage(f"Opening {source}"):
            return open_blend(source)
    title = f"Building the scene of {source}"
    if not is_quiet:
        announce(title)
    with prefix_errors(source), stage(title):
        return build_scene(scenario)


def pack(source: StrPath, folder: StrPath) -> Path:
    """Saves a scene with all the files that it needs, in a folder that works on any machine.

    The source replaces the .blend file that is open in this process.

    Args:
        source: A scenario file or a .blend file.
        folder: A new or empty folder.

    Returns:
        The path of the packed `scene.blend` in the folder.

    Raises:
        InputError: The folder is not empty, or the source or one of its files is wrong or missing.
        OutputError: The folder cannot be written.
        SetupError: Blender is not installed.
    """
    check_new_folder(Path(folder))
    scene = open_source(Path(source))
    from .packing import SCENE, pack_scene

    with whole_folder(Path(folder)) as draft, prefix_errors(Path(source)), stage("Packing"):
        pack_scene(scene, draft)
    return Path(folder, SCENE)
