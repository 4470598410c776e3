"""Settings from a TOML file."""

import re
import tomllib
from pathlib import Path

from ..errors import InputError
from ..files import read_text
from ..network import is_url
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
