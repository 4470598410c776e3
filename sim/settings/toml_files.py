"""Reads settings from TOML files, and writes them."""

import os
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path

import tomli_w

from ..base.errors import InputError
from ..base.files import read_text, write_whole
from ..base.network import is_url
from .declaration import Section, Sections, Settings, declared
from .kinds import Files
from .tables import SomeSettings, from_table, with_paths

MAX_FILE_BYTES = 16 << 20
_PLAIN_LIST = re.compile(r"\[\n((?: +[^][{ ].*,\n)+) *\]")  # as tomli_w writes it, a value a line
# Advice for a line that is not valid TOML, by the first pattern that it matches.
_ADVICE = {
    "\xa0": "Replace its no-break space by a plain one.",
    "^```": "Remove the Markdown fences.",
    r"\\": "Write paths with / or between single quotes.",
    r"=\s*-?\d+,\d": "Write numbers with a decimal point.",
    "[“”„]": 'Use straight quotes (").',
    "": "A line is a [table] or key = value, with text in quotes and commas in lists.",
}


def load_settings(settings_type: type[SomeSettings], path: Path) -> SomeSettings:
    """Reads and checks a settings file. The paths in the result are absolute."""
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


def save_settings(settings: Settings, path: Path, heading: str = "") -> None:
    """Writes the settings that differ from their defaults, with paths relative to the file."""
    portable = with_paths(settings, lambda file: _relative(file, path.absolute().parent))
    text = "".join(_tables(portable, "")).lstrip()
    write_whole(path, heading + _PLAIN_LIST.sub(_on_one_line, text) or "\n")


def _tables(settings: Settings, prefix: str) -> Iterator[str]:
    """Yields TOML with a header for every table, where tomli_w would inline the short ones."""
    values, sections = {}, []
    for entry in declared(type(settings)):
        if (value := getattr(settings, entry.key)) == entry.default:
            continue
        name = prefix + entry.key
        if isinstance(entry.kind, Section):
            sections.append((f"[{name}]", name, value))
        elif isinstance(entry.kind, Sections):
            sections += [(f"[[{name}]]", name, section) for section in value]
        elif isinstance(value, dict):
            values[entry.key] = {str(code): share for code, share in value.items()}
        else:
            is_one_path = isinstance(entry.kind, Files) and len(value) == 1
            values[entry.key] = value[0] if is_one_path else value
    yield re.sub(r"(?m)^\[", f"[{prefix}", tomli_w.dumps(values))
    for header, name, section in sections:
        yield f"\n{header}\n"
        yield from _tables(section, f"{name}.")


def _on_one_line(values: re.Match[str]) -> str:
    return "[" + re.sub(r"\n *", " ", values[1]).strip(" ,") + "]"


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
    """Returns advice for a TOML error, judging by the line on which it occurred."""
    place = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(place[1]) - 1].strip() if place else ""
    advice = next(advice for pattern, advice in _ADVICE.items() if re.search(pattern, line))
    return f"The line is {line[:80]!r}. {advice}" if line else advice
