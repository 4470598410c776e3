"""GADEN's settings files: YAML, and the XML of ROS launch files."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import yaml

from ...base.errors import InputError
from ...base.files import read_text

_MAX_BYTES = 1 << 20
_MOST_VALUES = 100_000
_VARIABLE = re.compile(r"\$\((?:var|arg) +([^ )]+)\)")


class Document:
    """A YAML mapping whose errors name its file. Its scalars are text until they are asked for."""

    def __init__(self, path: Path, table: Any) -> None:
        self.path = path
        self.table = table if isinstance(table, dict) else {}

    @classmethod
    def read(cls, path: Path) -> "Document":
        try:
            table = yaml.load(read_text(path, _MAX_BYTES), yaml.BaseLoader)  # builds no objects
        except (yaml.YAMLError, RecursionError) as error:
            cause = " ".join(str(error).split())[:200].replace('in "<unicode string>", ', "at ")
            raise InputError(f"{path}: is not valid YAML ({cause}). Mend it.") from None
        if table is not None and not isinstance(table, dict):
            raise InputError(f"{path}: holds no lines of 'key: value'. Restore GADEN's file.")
        return cls(path, table)

    def number(self, key: str, default: float, low: float = 0, high: float = 1e9) -> float:
        text = self.table.get(key, default)
        try:
            if low <= float(text) <= high:
                return float(text)
        except (TypeError, ValueError):
            pass
        shown = repr(text[:40]) if isinstance(text, str) else "a list or a table"
        raise InputError(
            f"{self.path}: {key} is {shown}. Give a number from {low:g} to {high:g}, with a "
            "decimal point."
        )

    def text(self, key: str, default: str = "") -> str:
        value = self.table.get(key)
        return value if isinstance(value, str) else default

    def section(self, key: str) -> "Document":
        return Document(self.path, self.table.get(key))

    def items(self, key: str) -> list[Any]:
        value = self.table.get(key)
        return value if isinstance(value, list) else [value] if value else []

    def flattened(self) -> dict[str, str]:
        """The scalars at any depth, by their own keys."""
        found, tables = {}, [self.table]
        for _ in range(_MOST_VALUES):  # aliases can make a small file endless
            if not tables:
                break
            for key, value in tables.pop().items():
                if isinstance(value, dict):
                    tables.append(value)
                elif isinstance(value, str):
                    found[key] = value
        return found


def launch_parameters(path: Path) -> dict[str, str]:
    """The parameters and arguments of a launch file, or nothing if it cannot be read."""
    try:
        root = ElementTree.fromstring(read_text(path, _MAX_BYTES).lstrip())
    except (InputError, ElementTree.ParseError, ValueError):
        return {}

    def values(tag: str) -> Iterator[tuple[str, str]]:
        for element in root.iter(tag):
            yield element.get("name", ""), element.get("value") or element.get("default", "")

    return substituted(dict(values("param")), dict(values("arg")))


def substituted(parameters: dict[str, str], variables: dict[str, str]) -> dict[str, str]:
    def fill(text: str) -> str:
        return _VARIABLE.sub(lambda match: variables.get(match[1], match[0]), text)

    return variables | {key: fill(text) for key, text in parameters.items()}
