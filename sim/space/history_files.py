"""A history as an .npz file, in which maps share what they share in memory."""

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
from .layouts import Backdrop, Layout
from .maps import SpaceMap
from .settings import CELL, RADIUS

FORMAT, FORMAT_VERSION = "sensorscape-space", 1
_MOST_BYTES = 8 << 30
_TEXTS = ("name", "class_name")


def save_space_history(history: SpaceHistory, path: StrPath) -> None:
    if not isinstance(history, SpaceHistory):
        raise InputError("Only a history can be saved. Make one, and insert the map into it.")
    check_output_file(Path(path), (".npz",))
    layouts: dict[Layout | None, int] = {None: -1}
    for space in (history.start, *(own.map for own in history)):
        line: list[Any] = [space.layout]
        while line[-1] not in layouts:
            line.append(line[-1].parent)
        layouts |= {own: len(layouts) - 1 + n for n, own in enumerate(reversed(line[:-1]))}
    saved = list(filter(None, layouts))
    backdrops = {own: n for n, own in enumerate(dict.fromkeys(own.backdrop for own in saved))}
    rows = np.concatenate([own.table.rows for own in saved])
    texts = {text: n for n, text in enumerate(dict.fromkeys([*rows["name"], *rows["class_name"]]))}
    index = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "grids": [[asdict(own.grid), own.radius_m] for own in backdrops],
        "layouts": [
            [backdrops[own.backdrop], layouts[own.parent], len(own.table), len(own.table.runs)]
            for own in saved
        ],
        "start": layouts[history.start.layout],
        "maps": [[t, layouts[space.layout], t in history.persistent] for t, space in history],
        "texts": list(texts),
    }
    arrays = {
        "index": np.frombuffer(json.dumps(index).encode(), np.uint8),
        "runs": np.concatenate([own.table.runs for own in saved]),
        **{f"fixed{n}": own.is_fixed for own, n in backdrops.items()},
        **{name: rows[name] for name in ROW.names or ()},
        **{name: np.fromiter(map(texts.__getitem__, rows[name]), np.int32) for name in _TEXTS},
    }
    write_npz(Path(path), arrays)


def load_space_history(path: StrPath) -> SpaceHistory:
    try:
        with Path(path).open("rb") as stream:
            with zipfile.ZipFile(stream) as archive:
                if sum(entry.file_size for entry in archive.infolist()) > _MOST_BYTES:
                    raise InputError(f"{path}: holds over {_MOST_BYTES >> 30} GB. Save fewer maps.")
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
    backdrops = []
    for number, (own, radius_m) in enumerate(index["grids"]):
        (x, y), shape = own["origin_m"], arrays[f"fixed{number}"].shape
        grid = Grid((float(x), float(y)), CELL.check(own["cell_m"]), shape, float(own["yaw_deg"]))
        is_fixed = arrays[f"fixed{number}"].astype(bool, order="C").reshape(shape[0], shape[1])
        backdrops.append(Backdrop(grid, RADIUS.check(radius_m), is_fixed))
    rows, texts = np.zeros(len(arrays["key"]), ROW), np.array(index["texts"], object)
    for name in ROW.names or ():
        rows[name] = texts[arrays[name]] if name in _TEXTS else arrays[name]
    runs, layouts = arrays["runs"].astype(np.int32).reshape(-1, 2), list[Layout]()
    for backdrop, parent, row_count, run_count in index["layouts"]:
        table = Table(rows[:row_count], runs[:run_count])
        rows = rows[row_count:]
        runs = runs[run_count:]
        _check(table, backdrops[backdrop].grid)
        layouts.append(Layout(backdrops[backdrop], table, layouts[parent] if parent >= 0 else None))
    history = SpaceHistory(SpaceMap.of(layouts[index["start"]]))
    for time_s, layout, is_persistent in index["maps"]:
        history.insert(time_s, SpaceMap.of(layouts[layout]))
        if is_persistent:
            history.mark_persistent(time_s)
    return history


def _check(table: Table, grid: Grid) -> None:
    """Kernels check no index."""
    rows = table.rows
    if not (
        ((table.runs >= 0) & (table.runs <= grid.size)).all()
        and (rows["run_count"] >= REMOVED).all()
        and (rows["first_run"] + rows["run_count"].clip(0) <= len(table.runs)).all()
        and all((np.abs(rows[name]) < 1e18).all() for name in ("position_m", "size_m", "yaw_deg"))
        and (rows["size_m"] >= 0).all()
    ):
        raise ValueError("A table's arrays do not fit together.")
