"""Bringing the open file back when another one has replaced it and could not be built."""

import atexit
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import bpy

from ...sim.base.errors import OutputError
from ..runtime.console import silenced_stdout
from ..scenes.blend_files import open_blend
from .allow_list import BLENDER_TYPES

_first_uids: dict[int, int] = {}  # by the present uid of each data-block that was brought back


def lasting_uid(block: Any) -> int:
    """Returns the `session_uid` of a data-block, or the one it had before it was brought back."""
    return int(_first_uids.get(block.session_uid, block.session_uid))


@contextmanager
def restored_on_error() -> Iterator[None]:
    """Reopens a copy of the open file if the block replaces that file and then fails."""
    copy, scene_uid = Path(tempfile.mkdtemp(prefix="sensorscape-"), "scene.blend"), _scene_uid()
    uids = {key: lasting_uid(block) for key, block in _blocks().items()}
    unused = [key for key, block in _blocks().items() if not block.users]
    try:
        _save_copy(copy, unused)
        yield
    except Exception:
        if _scene_uid() != scene_uid:
            open_blend(copy, may_run_scripts=False)
            _set_fake_users(unused, False)
            _first_uids.clear()
            _first_uids.update({b.session_uid: uids[k] for k, b in _blocks().items() if k in uids})
        raise
    finally:
        copy.unlink(missing_ok=True)
        if Path(bpy.data.filepath) == copy:  # the open file's relative paths lead through it
            atexit.register(_remove_if_empty, copy.parent)
        else:
            _remove_if_empty(copy.parent)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):  # the user may have saved the file there
        folder.rmdir()


def _save_copy(path: Path, unused: list[tuple[str, str]]) -> None:
    _set_fake_users(unused, True)  # Blender saves no data-block that has no user
    try:
        with silenced_stdout():
            bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True, compress=False)
    except RuntimeError as error:
        raise OutputError(
            f"{path}: the open scene cannot be kept there during the load ({str(error).strip()}). "
            "Free some space."
        ) from None
    finally:
        _set_fake_users(unused, False)


def _set_fake_users(keys: list[tuple[str, str]], is_used: bool) -> None:
    blocks = _blocks()
    for key in blocks.keys() & keys:
        blocks[key].use_fake_user = is_used


def _blocks() -> dict[tuple[str, str], Any]:
    """Returns all data-blocks that a client can hold a reference to, by their kinds and names."""
    kinds = (kind for kind, *_ in BLENDER_TYPES.values())
    return {(kind, block.name_full): block for kind in kinds for block in getattr(bpy.data, kind)}


def _scene_uid() -> int:
    return int(bpy.context.scene.session_uid)
