"""YAML, JSON and XML as one kind of tree, whose every value knows its file and line."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.parsers import expat

import yaml

from ..base.errors import InputError
from ..base.files import read_text

MAX_DOCUMENT_BYTES = 1 << 20
_MOST_DEPTH = 64


@dataclass(frozen=True, eq=False)
class Marked:
    """`content` is text, or a list of further values. In a mapping those have names."""

    path: Path
    line: int
    name: str
    content: "str | list[Marked]"

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.path}, line {self.line}: {problem}")

    def __iter__(self) -> Iterator["Marked"]:
        return iter(() if isinstance(self.content, str) else self.content)

    def get(self, *names: str) -> "Marked | None":
        """Down through the names, in any letter case."""
        found = [value for value in self if value.name.lower() == names[0].lower()]
        if len(found) > 1:
            raise found[1].error(f"{names[0]} is given twice. Remove one.")
        return found[0].get(*names[1:]) if found and names[1:] else next(iter(found), None)

    def __getitem__(self, name: str) -> "Marked":
        if (value := self.get(name)) is None:
            raise self.error(f"{name} is missing here. Add it, or restore the original file.")
        return value

    @property
    def text(self) -> str:
        return self.content.strip() if isinstance(self.content, str) else ""

    def number(self, low: float = -1e9, high: float = 1e9) -> float:
        try:
            value = float(self.text)
        except ValueError:
            value = math.nan
        if not low <= value <= high:
            raise self.error(
                f"{self.name} is {self.text[:40]!r}. Give a number from {low:g} to {high:g}, "
                "with a decimal point."
            )
        return value

    def whole_number(self, low: int, high: int) -> int:
        if not self.number(low, high).is_integer():
            raise self.error(f"{self.name} is {self.text[:40]!r}. Give a whole number.")
        return int(self.number(low, high))

    def numbers(self, count: int, low: float = -1e9, high: float = 1e9) -> list[float]:
        values = [item.number(low, high) for item in self]
        if len(values) != count:
            raise self.error(f"{self.name} has {len(values)} values. Give {count}.")
        return values


def read_document(path: Path) -> Marked:
    """The format is recognised by the content."""
    text = read_text(path, MAX_DOCUMENT_BYTES)
    if text.lstrip().startswith("<"):
        return _xml(path, text)
    if text.lstrip().startswith("{") and path.suffix.lower() == ".json":
        _check_json(path, text)
        text = text.replace("\t", " ")  # which makes it YAML
    return _yaml(path, text.removeprefix("%YAML:1.0"))  # OpenCV's mark is no valid directive


def _check_json(path: Path, text: str) -> None:
    try:
        json.loads(text, parse_int=str)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}, line {error.lineno}: is not JSON ({error.msg}). Mend it."
        ) from None
    except RecursionError:
        raise _too_deep(path) from None


def _yaml(path: Path, text: str) -> Marked:
    """From the parser's events, so that no tag builds an object and no alias repeats a part."""
    tree, key = _Tree(path), None
    is_mapping = [False]
    try:
        for event in yaml.parse(text, yaml.BaseLoader):
            line = event.start_mark.line + 1
            if isinstance(event, yaml.CollectionEndEvent):
                is_mapping.pop()
                tree.close()
            elif isinstance(event, yaml.ScalarEvent) and is_mapping[-1] and key is None:
                key = event.value
            elif isinstance(event, yaml.NodeEvent):
                tree.open(line, tree.open_name if key is None else key)
                key = None
                if isinstance(event, yaml.CollectionStartEvent):
                    is_mapping.append(isinstance(event, yaml.MappingStartEvent))
                else:
                    tree.add_text(getattr(event, "value", ""))
                    tree.close()
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line = mark.line + 1 if mark else text.count("\n", 0, getattr(error, "position", 0)) + 1
        cause = getattr(error, "problem", None) or "it has an invisible character"
        raise InputError(f"{path}, line {line}: is not YAML ({cause}). Mend it.") from None
    return tree.root()


def _xml(path: Path, text: str) -> Marked:
    tree, parser = _Tree(path), expat.ParserCreate("utf-8")

    def refuse_entity(*_: Any) -> None:
        raise InputError(f"{path}, line {parser.CurrentLineNumber}: defines an entity. Remove it.")

    parser.StartElementHandler = lambda name, _: tree.open(parser.CurrentLineNumber, name)
    parser.EndElementHandler = lambda _: tree.close()
    parser.CharacterDataHandler, parser.EntityDeclHandler = tree.add_text, refuse_entity
    try:
        parser.Parse(text.lstrip(" ").encode(), True)
    except expat.ExpatError as error:
        cause = expat.ErrorString(error.code)
        raise InputError(f"{path}, line {error.lineno}: is not XML ({cause}). Mend it.") from None
    return tree.root()


class _Tree:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._open: list[tuple[int, str, list[str], list[Marked]]] = [(1, "", [], [])]

    @property
    def open_name(self) -> str:
        return self._open[-1][1]

    def open(self, line: int, name: str) -> None:
        if len(self._open) > _MOST_DEPTH:
            raise _too_deep(self._path)
        self._open.append((line, name, [], []))

    def add_text(self, text: str) -> None:
        self._open[-1][2].append(text)

    def close(self) -> None:
        line, name, texts, inner = self._open.pop()
        self._open[-1][3].append(Marked(self._path, line, name, inner or "".join(texts)))

    def root(self) -> Marked:
        if not self._open[0][3]:
            raise InputError(f"{self._path}: is empty. Restore it.")
        return self._open[0][3][0]


def _too_deep(path: Path) -> InputError:
    return InputError(
        f"{path}: is nested more than {_MOST_DEPTH} deep. Check that it is the right file."
    )
