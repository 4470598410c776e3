"""Reads YAML, JSON and XML as one kind of tree, whose nodes know their file and line."""

import itertools
import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from ..base.errors import InputError
from ..base.files import read_bytes, read_text
from .xml_files import Element, parse_xml, tag_of, text_of

MAX_DOCUMENT_BYTES = 1 << 20
_MAX_DEPTH = 64
_MAX_NODES = MAX_DOCUMENT_BYTES // 2  # only aliases can make more


@dataclass(frozen=True, eq=False)
class DocumentNode:
    """A value in a file. `content` is its text, or its children, which are named by their keys."""

    path: Path
    line: int
    name: str
    content: "str | list[DocumentNode]"
    is_list: bool = False

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.path}, line {self.line}: {problem}")

    def __iter__(self) -> Iterator["DocumentNode"]:
        return iter(() if isinstance(self.content, str) else self.content)

    def get(self, *names: str) -> "DocumentNode | None":
        """Returns the node at a path of keys, in any letter case, or None."""
        found = [value for value in self if value.name.lower() == names[0].lower()]
        if len(found) > 1:
            raise found[1].error(f"{names[0]} is given twice. Remove one.")
        return found[0].get(*names[1:]) if found and names[1:] else next(iter(found), None)

    def __getitem__(self, name: str) -> "DocumentNode":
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

    def number_at(self, name: str, default: float, low: float = 0, high: float = 1e9) -> float:
        """Returns the number under a key, or `default` if the key is missing."""
        return node.number(low, high) if (node := self.get(name)) else default

    def text_at(self, name: str) -> str:
        """Returns the text under a key, or "" if the key is missing."""
        return node.text if (node := self.get(name)) else ""

    def list_at(self, name: str) -> "list[DocumentNode]":
        """Returns the list under a key. A single value counts as a list of one."""
        node = self.get(name)
        return [] if not (node and node.content) else list(node) if node.is_list else [node]

    def whole_number(self, low: int, high: int) -> int:
        if not self.number(low, high).is_integer():
            raise self.error(f"{self.name} is {self.text[:40]!r}. Give a whole number.")
        return int(self.number(low, high))

    def numbers(self, count: int, low: float = -1e9, high: float = 1e9) -> list[float]:
        values = [item.number(low, high) for item in self]
        if len(values) != count:
            raise self.error(f"{self.name} has {len(values)} values. Give {count}.")
        return values


def read_document(path: Path) -> DocumentNode:
    """Returns the root of a YAML, JSON or XML file, which must not be empty."""
    data = read_bytes(path, MAX_DOCUMENT_BYTES)
    if path.suffix.lower() == ".xml" or data.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
        return _from_xml(path, parse_xml(path, data, "Fix it"), 1)
    if (root := read_yaml(path)).content == "":
        raise InputError(f"{path}: is empty. Restore it.")
    return root


def read_yaml(path: Path) -> DocumentNode:
    """Returns the root of a YAML or JSON file. Scalars stay text, and no tag builds an object."""
    text = read_text(path, MAX_DOCUMENT_BYTES).removeprefix("%YAML:1.0")  # OpenCV's invalid mark
    counter = itertools.count()

    def convert(node: Any, name: str, depth: int) -> DocumentNode:
        if depth > _MAX_DEPTH:
            raise _too_deep(path)
        if next(counter) > _MAX_NODES:
            raise InputError(f"{path}: its aliases make over {_MAX_NODES:,} values. Remove them.")
        content, is_list = node.value, node.id == "sequence"
        if is_list:
            content = [convert(child, name, depth + 1) for child in content]
        elif node.id == "mapping":
            pairs = ((key.value, child) for key, child in content if key.id == "scalar")
            content = [convert(child, key, depth + 1) for key, child in pairs]
        return DocumentNode(path, node.start_mark.line + 1, name, content, is_list)

    try:
        if text.lstrip().startswith("{") and path.suffix.lower() == ".json":
            json.loads(text, parse_int=str)  # only for its clearer errors
            text = text.replace("\t", " ")  # JSON without tabs is YAML
        root = next(yaml.compose_all(text, yaml.BaseLoader), None)
    except RecursionError:
        raise _too_deep(path) from None
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}, line {error.lineno}: is not JSON ({error.msg}). Fix it."
        ) from None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line = mark.line + 1 if mark else text.count("\n", 0, getattr(error, "position", 0)) + 1
        cause = getattr(error, "problem", None) or "it has an invisible character"
        raise InputError(f"{path}, line {line}: is not YAML ({cause}). Fix it.") from None
    return convert(root, "", 1) if root else DocumentNode(path, 1, "", "")


def _from_xml(path: Path, element: Element, depth: int) -> DocumentNode:
    if depth > _MAX_DEPTH:
        raise _too_deep(path)
    children = [_from_xml(path, child, depth + 1) for child in element.iterchildren("*")]
    return DocumentNode(path, element.sourceline, tag_of(element), children or text_of(element))


def _too_deep(path: Path) -> InputError:
    return InputError(
        f"{path}: is nested more than {_MAX_DEPTH} deep. Check that it is the right file."
    )
