"""A folder of recordings that vary one scenario: their index, and a contact sheet."""

import csv
import io
import json
import math
from html import escape
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..files import check_output_folder, write_whole
from ..html_pages import image, page
from ..variations import VariationSettings
from . import layout
from .destination import holds_work
from .png import decode_png
from .reader import open_recording

FORMAT, FORMAT_VERSION = "sensorscape-dataset", 1
INDEX, TABLE, SHEET = "index.json", "index.csv", "contact_sheet.html"
_THUMBNAIL_PX, _MOST_THUMBNAILS = 400, 500


def dataset_entries(variations: VariationSettings, seed: int) -> list[dict[str, Any]]:
    return [
        {"folder": f"{number:05d}", "split": split, **variations.drawn(seed, number)}
        for number, split in enumerate(variations.splits())
    ]


def read_index(folder: Path) -> list[dict[str, Any]] | None:
    """None if the folder is no dataset."""
    if not (path := folder / INDEX).is_file():
        return None
    try:
        index = json.loads(path.read_bytes())
        if (index["format"], index["format_version"]) != (FORMAT, FORMAT_VERSION):
            raise InputError(f"{path}: has another format or version. Upgrade Sensorscape.")
        return [own | {"folder": f"{int(own['folder']):05d}"} for own in index["recordings"]]
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        raise InputError(f"{path}: is damaged, or is not ours. Choose another folder.") from None


def check_dataset_folder(folder: Path) -> None:
    check_output_folder(folder)
    if holds_work(folder) and read_index(folder) is None:
        raise InputError(f"{folder}: holds other files, and no variations. Choose a new folder.")


def write_index(folder: Path, entries: list[dict[str, Any]]) -> None:
    index = {"format": FORMAT, "format_version": FORMAT_VERSION, "recordings": entries}
    write_whole(folder / INDEX, json.dumps(index, indent=2) + "\n")


def complete_dataset(folder: Path, entries: list[dict[str, Any]]) -> bool:
    """Writes the index anew, with the table and the sheet, if all its recordings are complete."""
    homes = [folder / entry["folder"] for entry in entries]
    if not all(
        (own / layout.MANIFEST).is_file() and layout.read_manifest(own)["complete"] for own in homes
    ):
        return False
    write_index(folder, entries)
    writer = csv.DictWriter(text := io.StringIO(), list(entries[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows({key: _cell(value) for key, value in own.items()} for own in entries)
    write_whole(folder / TABLE, text.getvalue())
    shown = entries[:: math.ceil(len(entries) / _MOST_THUMBNAILS)]
    figures = "".join(_figure(folder, entry) for entry in shown)
    body = f"<h1>{len(shown):,} of {len(entries):,} recordings</h1>"
    body += f'<div class="row small">{figures}</div>'
    write_whole(folder / SHEET, page("Sensorscape dataset", body))
    return True


def _cell(value: Any) -> Any:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value


def _figure(folder: Path, entry: dict[str, Any]) -> str:
    name = entry["folder"]
    facts = ", ".join(f"{key} {_cell(value)}" for key, value in list(entry.items())[2:])
    return (
        f'<figure><a href="{name}/{layout.REPORT}">{image(_thumbnail(folder / name), name)}</a>'
        f"<figcaption><b>{name}, {entry['split']}</b><br>{escape(facts)}</figcaption></figure>"
    )


def _thumbnail(folder: Path) -> np.ndarray:
    """The middle colour frame, or else the scene from above."""
    cameras = (own for own in open_recording(folder).values() if own.facts.get("color_device"))
    camera = next(cameras, None)
    pixels = (
        camera[len(camera) // 2]["color"]
        if camera
        else decode_png((folder / layout.OVERVIEW).read_bytes())
    )
    step = min(math.ceil(pixels.shape[1] / _THUMBNAIL_PX), len(pixels))
    height, width = np.floor_divide(pixels.shape[:2], step)
    blocks = pixels[: height * step, : width * step].reshape(height, step, width, step, -1)
    return np.asarray(blocks.mean(axis=(1, 3)).round().astype(np.uint8))
