"""Settings from and to a TOML file."""

import json
import os
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..base.errors import InputError
from ..base.files import read_text, write_whole
from ..base.network import is_url
from .declaration import Section, Sections, Settings, declared
from .kinds import Files
from .tables import SomeSettings, from_table, with_paths

MAX_FILE_BYTES = 16 << 20


def load_settings(settings_type: type[SomeSettings], path: Path) -> SomeSettings:
    """Reads and checks a file. Its paths come back absolute."""
    text = read_text(path, MAX_FILE_BYTES)
    if not text.strip():
        raise InputError(f"{path}: is empty. Start from the files that 'demo' leaves.")
    try:
        settings = from_table(settings_type, tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: is not valid TOML: {error}. {_remedy(text, error)}") from None
    except (RecursionError, ValueError):
        raise InputError(
            f"{path}: has a value that is nested too deeply or is too long. Lists go two deep."
        ) from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return with_paths(settings, lambda written: _resolve(written, path.absolute().parent))


def save_settings(settings: Settings, path: Path) -> None:
    """All but the defaults, with paths that start at the file's folder."""
    portable = with_paths(settings, lambda own: _relative(own, path.absolute().parent))
    write_whole(path, "\n".join(_lines(portable, "")).lstrip() + "\n")


def _lines(settings: Settings, prefix: str) -> Iterator[str]:
    values = ((entry, getattr(settings, entry.key)) for entry in declared(type(settings)))
    changed = [(entry, value) for entry, value in values if value != entry.default]
    for entry, value in changed:
        if not isinstance(entry.kind, Section | Sections):
            is_one_path = isinstance(entry.kind, Files) and len(value) == 1
            yield f"{entry.key} = {_written(value[0] if is_one_path else value)}"
    for entry, value in changed:
        if isinstance(entry.kind, Section | Sections):
            name, is_list = prefix + entry.key, isinstance(entry.kind, Sections)
            for table in value if is_list else [value]:
                yield f"\n[[{name}]]" if is_list else f"\n[{name}]"
                yield from _lines(table, f"{name}.")


def _written(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {own}" for key, own in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _relative(written: str, folder: Path) -> str:
    try:
        return written if is_url(written) else Path(os.path.relpath(written, folder)).as_posix()
    except ValueError:  # on another drive
        return written


def _resolve(written: str, folder: Path) -> str:
    if is_url(written):
        return written
    if written.startswith("~/"):
        return str(Path(written).expanduser())
    if "\\" in written and not (folder / written).exists():
        written = written.replace("\\", "/")  # a scenario from Windows, run on a farm
    return str(folder / written)


def _remedy(text: str, error: Exception) -> str:
    place = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(place[1]) - 1].strip() if place else ""
    if "\xa0" in line:
        advice = "Replace its no-break space by a plain one."
    elif line.startswith("```"):
        advice = "Remove the Markdown fences."
    elif "\\" in line:
        advice = "Write paths with / or between single quotes."
    elif re.search(r"=\s*-?\d+,\d", line):
        advice = "Write numbers with a decimal point."
    elif re.search("[“”„]", line):
        advice = 'Use straight quotes (").'
    else:
        advice = "A line is a [table] or key = value, with text in quotes and commas in lists."
    return f"The line is {line[:80]!r}. {advice}" if line else advice
