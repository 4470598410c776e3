"""Histories as .npz files, in which maps share the same data that they share in memory."""

import json
import zipfile
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from ..base.errors import InputError
from ..base.files import StrPath, check_output_file
from ..formats.archives import NPZ_DAMAGE, write_npz
from .grids.grid import Grid
from .grids.objects import REMOVED, ROW
from .grids.tables import Table
from .history import SpaceHistory
from .layouts import BaseMap, Layout
from .maps import SpaceMap
from .settings import CELL, RADIUS

FORMAT, FORMAT_VERSION = "sensorscape-space", 1
_MAX_BYTES = 8 << 30
_TEXTS = ("name", "class_name")


def save_space_history(history: SpaceHistory, path: StrPath) -> None:
    """Writes a history of space maps to a file.

    Args:
        history: The history.
        path: The file to write, which must end in `.npz`.

    Raises:
        InputError: `history` is not a `SpaceHistory`, or the path is not a usable `.npz` name.
        OutputError: The file cannot be written.
    """
    if not isinstance(history, SpaceHistory):
        raise InputError("Only a history can be saved. Make one, and insert the map into it.")
    check_output_file(Path(path), (".npz",))
    layouts: dict[Layout | None, int] = {None: -1}
    for space in (history.start, *(timed.map for timed in history)):
        chain: list[Any] = [space.layout]
        while chain[-1] not in layouts:
            chain.append(chain[-1].parent)
        layouts |= {state: len(layouts) - 1 + n for n, state in enumerate(reversed(chain[:-1]))}
    saved = list(filter(None, layouts))
    distinct = dict.fromkeys(layout.base for layout in saved)
    layers = {layer: number for number, layer in enumerate(distinct)}
    rows = np.concatenate([layout.table.rows for layout in saved])
    texts = {text: n for n, text in enumerate(dict.fromkeys([*rows["name"], *rows["class_name"]]))}
    index = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "grids": [[asdict(layer.grid), layer.radius_m] for layer in layers],
        "layouts": [
            [layers[state.base], layouts[state.parent], len(state.table), len(state.table.runs)]
            for state in saved
        ],
        "start": layouts[history.start.layout],
        "maps": [[t, layouts[space.layout], t in history.persistent] for t, space in history],
        "texts": list(texts),
    }
    arrays = {
        "index": np.frombuffer(json.dumps(index).encode(), np.uint8),
        "runs": np.concatenate([layout.table.runs for layout in saved]),
        **{f"fixed{n}": layer.is_fixed for layer, n in layers.items()},
        **{name: rows[name] for name in ROW.names or ()},
        **{name: np.fromiter(map(texts.__getitem__, rows[name]), np.int32) for name in _TEXTS},
    }
    write_npz(Path(path), arrays)


def load_space_history(path: StrPath) -> SpaceHistory:
    """Reads a file that `save_space_history` wrote.

    Args:
        path: The `.npz` file.

    Returns:
        The history.

    Raises:
        InputError: The file is missing, damaged, too large, or of another format or version.
    """
    try:
        with Path(path).open("rb") as stream:
            with zipfile.ZipFile(stream) as archive:
                if sum(entry.file_size for entry in archive.infolist()) > _MAX_BYTES:
                    raise InputError(f"{path}: holds over {_MAX_BYTES >> 30} GB. Save fewer maps.")
            stream.seek(0)
            arrays = np.load(stream, allow_pickle=False)
            index = json.loads(arrays["index"].tobytes())
            if (index["format"], index["format_version"]) != (FORMAT, FORMAT_VERSION):
                raise InputError(f"{path}: has another format or version. Upgrade Sensorscape.")
            return _history(index, arrays)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error
    except NPZ_DAMAGE as error:
        raise InputError(f"{path}: is damaged, or is no space history. Save it again.") from error


def _history(index: dict[str, Any], arrays: Mapping[str, np.ndarray]) -> SpaceHistory:
    layers = []
    for number, (stored, radius_m) in enumerate(index["grids"]):
        (x, y), is_fixed = stored["origin_m"], arrays[f"fixed{number}"].astype(bool, order="C")
        cell_m, (width, height) = CELL.check(stored["cell_m"]), is_fixed.shape
        grid = Grid((float(x), float(y)), cell_m, (width, height), float(stored["yaw_deg"]))
        layers.append(BaseMap(grid, RADIUS.check(radius_m), is_fixed))
    rows, texts = np.zeros(len(arrays["key"]), ROW), np.array(index["texts"], object)
    for name in ROW.names or ():
        rows[name] = texts[arrays[name]] if name in _TEXTS else arrays[name]
    runs, layouts = arrays["runs"].astype(np.int32).reshape(-1, 2), list[Layout]()
    for base, parent, row_count, run_count in index["layouts"]:
        table = Table(rows[:row_count], runs[:run_count])
        rows, runs = rows[row_count:], runs[run_count:]
        _check(table, layers[base].grid)
        layouts.append(Layout(layers[base], table, layouts[parent] if parent >= 0 else None))
    history = SpaceHistory(SpaceMap.of(layouts[index["start"]]))
    for time_s, layout, is_persistent in index["maps"]:
        history.insert(time_s, SpaceMap.of(layouts[layout]))
        if is_persistent:
            history.mark_persistent(time_s)
    return history


def _check(table: Table, grid: Grid) -> None:
    """Checks the indices in a loaded table, because kernels check none."""
    rows = table.rows
    if not (
        ((table.runs >= 0) & (table.runs <= grid.size)).all()
        and (rows["run_count"] >= REMOVED).all()
        and (rows["first_run"] + rows["run_count"].clip(0) <= len(table.runs)).all()
        and all((np.abs(rows[name]) < 1e18).all() for name in ("position_m", "size_m", "yaw_deg"))
        and (rows["size_m"] >= 0).all()
    ):
        raise ValueError("A table's arrays do not fit together.")
