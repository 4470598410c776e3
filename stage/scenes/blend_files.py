"""Opening and saving .blend files."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import bpy
from bpy.types import Scene

from ...sim.base.errors import InputError, OutputError
from ...sim.base.files import StrPath, check_output_file, whole_path
from ..addon.handlers import all_path_rows
from ..addon.properties import ensure_registered
from ..data.property_groups import relative_path
from ..rigs.sensor_groups import warn_of_missing_plugins
from ..runtime.console import silenced_stdout


def open_scene() -> Scene:
    """Returns the active scene, for the commands, which do not import bpy themselves."""
    return bpy.context.scene


def new_blend() -> Scene:
    """Replaces the open file with an empty one, and returns its scene."""
    ensure_registered()
    with silenced_stdout():
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    return bpy.context.scene


def open_blend(path: StrPath, may_run_scripts: bool = True) -> Scene:
    """Opens a .blend file in place of the one that is open.

    It warns of sensors whose plug-ins are missing.

    Args:
        path: The .blend file.
        may_run_scripts: Whether the file's scripts and Python drivers may run. They run only if
            Blender's preferences allow that too.

    Returns:
        The file's active scene.

    Raises:
        InputError: The file is missing, damaged, or too new for this Blender.
    """
    ensure_registered()
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path}: no such file. Check the path.")
    try:
        with silenced_stdout():
            options = {} if may_run_scripts else {"use_scripts": False}
            bpy.ops.wm.open_mainfile(filepath=str(path.absolute()), **options)
    except RuntimeError as error:
        cause = str(error).strip().removeprefix("Error: ").splitlines()[0]
        raise InputError(
            f"{path}: cannot be opened by Blender {bpy.app.version_string} ({cause}). "
            "Check that it is a whole .blend file from this version or an earlier one."
        ) from None
    warn_of_missing_plugins(bpy.context.scene)
    return bpy.context.scene


def save_blend(path: StrPath) -> None:
    """Saves the open file, compressed, with the paths of its maps and logs relative to it.

    Args:
        path: The .blend file to write. Missing folders are created.

    Raises:
        InputError: The path does not end in `.blend`, or is a folder.
        OutputError: The file cannot be written.
    """
    ensure_registered()
    path = Path(path).absolute()
    check_output_file(path, (".blend",))
    with writing_blend(path):
        for row in all_path_rows():  # the save handler then points them from the new place
            row.path = relative_path(row.path)
        bpy.ops.wm.save_as_mainfile(filepath=str(path), compress=True)


@contextmanager
def writing_blend(path: Path) -> Iterator[None]:
    """Makes the file's folder, and turns Blender's failures to write into an `OutputError`."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with silenced_stdout():
            yield
    except (OSError, RuntimeError) as error:
        raise OutputError(
            f"{path}: cannot be written ({str(error).strip()}). "
            "Free some space, or choose a place that you may write to."
        ) from error


def save_blend_copy(path: Path) -> None:
    """Saves a copy of the open file. An earlier file stays as it is if saving is interrupted."""
    for row in all_path_rows():  # the save handler then points them from the new place
        row.path = relative_path(row.path)
    with whole_path(path.absolute()) as draft:
        try:
            with silenced_stdout():
                bpy.ops.wm.save_as_mainfile(filepath=str(draft), compress=True, copy=True)
        except RuntimeError as error:
            raise OSError(str(error).strip()) from error
        if path.exists() and bpy.context.preferences.filepaths.save_version:
            with whole_path(path.with_name(f"{path.name}1")) as backup:  # as Blender keeps one
                shutil.copyfile(path, backup)


def files_in_use() -> list[Path]:
    """Returns the open file, and the libraries, textures and caches that it refers to."""
    paths = [bpy.data.filepath, *bpy.utils.blend_paths(absolute=True)]
    files = (Path(path).resolve() for path in dict.fromkeys(paths) if path)
    scratch = Path(bpy.app.tempdir).resolve()  # holds the gas volume of the current frame
    if brushes := bpy.utils.system_resource("DATAFILES", path="assets/brushes"):
        files = (path for path in files if path.parent != Path(brushes).resolve())
    return [path for path in files if path.is_file() and path.parent != scratch]
