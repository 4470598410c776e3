"""A folder of recordings that vary one scenario, and their index."""

import csv
import io
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from ..base.errors import InputError, warn
from ..base.files import check_output_folder, write_whole
from ..recording import layout
from ..recording.destination import advice_on_changes, folder_contents, remove_recording
from ..report.contact_sheet import contact_sheet
from ..simulation.variations import VariationSettings

FORMAT, FORMAT_VERSION = "sensorscape-dataset", 1
TABLE, SHEET = "index.csv", "contact_sheet.html"
_OWN_NAME = re.compile(rf"\d{{5}}|{TABLE}|{SHEET}|{layout.INDEX}")


class Index(NamedTuple):
    input_parts: Mapping[str, str]  # that all its recordings share
    recordings: list[dict[str, Any]]


def dataset_entries(variations: VariationSettings, seed: int) -> list[dict[str, Any]]:
    return [
        {"folder": f"{number:05d}", "split": split, **variations.drawn(seed, number)}
        for number, split in enumerate(variations.splits())
    ]


def read_index(folder: Path) -> Index | None:
    """None if the folder is no dataset."""
    if not (path := folder / layout.INDEX).is_file():
        return None
    try:
        index = json.loads(path.read_bytes())
        if (index["format"], index["format_version"]) != (FORMAT, FORMAT_VERSION):
            raise InputError(f"{path}: has another format or version. Upgrade Sensorscape.")
        entries = [own | {"folder": f"{int(own['folder']):05d}"} for own in index["recordings"]]
        return Index(dict(index["input_parts"]), entries)
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        raise InputError(
            f"{path}: is damaged, or is not ours. Delete it and repeat the run, "
            "or choose another folder."
        ) from None


def check_dataset_folder(folder: Path, parts: Mapping[str, str] | None = None) -> None:
    """Accepts a new folder, or variations. With `parts`, only those of the same inputs."""
    check_output_folder(folder)
    if not (earlier := read_index(folder)):
        if not all(_OWN_NAME.fullmatch(own.name) for own in folder_contents(folder)):
            raise InputError(
                f"{folder}: holds other files, and no variations. Choose a new folder."
            )
    elif parts is not None and parts != earlier.input_parts:
        advice = advice_on_changes(earlier.input_parts, parts)
        raise InputError(f"{folder}: holds variations of other inputs. {advice}")


def begin_dataset(folder: Path, index: Index, overwrite: bool) -> None:
    """All old recordings go before any new one comes, so that the two never mix."""
    check_dataset_folder(folder, None if overwrite else index.input_parts)
    if (earlier := read_index(folder)) == index and not overwrite:
        return
    for name in (TABLE, SHEET):
        (folder / name).unlink(missing_ok=True)
    if earlier and overwrite:
        for home in [own for own in folder_contents(folder) if own.name.isdecimal()]:
            _remove(home)
    elif earlier:
        _warn_of_changes(folder, earlier.recordings, index.recordings)
    content = {"format": FORMAT, "format_version": FORMAT_VERSION, **index._asdict()}
    write_whole(folder / layout.INDEX, json.dumps(content, indent=2) + "\n")


def complete_dataset(folder: Path, entries: list[dict[str, Any]]) -> bool:
    """Writes the table and the sheet, if all its recordings are complete."""
    homes = [folder / entry["folder"] for entry in entries]
    if not all(
        (own / layout.MANIFEST).is_file() and layout.read_manifest(own)["complete"] for own in homes
    ):
        return False
    rows = [{key: _cell(value) for key, value in own.items()} for own in entries]
    writer = csv.DictWriter(text := io.StringIO(), list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    write_whole(folder / TABLE, text.getvalue())
    write_whole(folder / SHEET, contact_sheet(folder, rows))
    return True


def _remove(home: Path) -> None:
    remove_recording(home)
    with suppress(OSError):
        if list(home.iterdir()) == [home / layout.MANIFEST]:  # else it guards the user's files
            (home / layout.MANIFEST).unlink()
            home.rmdir()


def _warn_of_changes(folder: Path, before: list[dict[str, Any]], now: list[dict[str, Any]]) -> None:
    if moved := sum(old != new for old, new in zip(before, now, strict=False)):
        warn(f"{folder}: {moved:,} of its recordings move to another split.")
    if len(now) < len(before):
        warn(f"{folder}: the recordings from {len(now):05d} on stay, but leave the index.")


def _cell(value: Any) -> Any:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value
