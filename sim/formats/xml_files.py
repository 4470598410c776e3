"""Reads XML safely, with errors that name the element and its line."""

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias
from urllib.parse import unquote

import numpy as np

from ..base.errors import InputError
from ..base.files import read_bytes
from .number_tables import parse_numbers

Element: TypeAlias = Any

_PROLOG_BYTES = 1 << 20
_BRACKETED_NAME = re.compile(rb'="<(\w+)>"')  # assimp has written id="<STL_BINARY>" unescaped
_WINDOWS_NAN = re.compile(r"-?(1[.,]#\w+|nan\(\w+\))")


def parse_xml(path: Path, data: bytes, remedy: str = "Export it again") -> Element:
    """Returns the root element of a file's bytes. Entities are refused, and nothing is fetched."""
    from lxml import etree  # not at the top, so that enabling the extension does not load it

    if data.startswith(b"version https://git-lfs"):
        raise InputError(f"{path}: is only a pointer of Git LFS. Run 'git lfs pull'.")
    prolog = data[:_PROLOG_BYTES].replace(b"\0", b"")  # XML may declare UTF-16
    if b"<!DOCTYPE" in prolog and b"<!ENTITY" in prolog:
        raise _entity_error(path, prolog.count(b"\n", 0, prolog.index(b"<!ENTITY")) + 1)
    parser = etree.XMLParser(
        resolve_entities=False, load_dtd=False, no_network=True, huge_tree=True
    )
    # Editors leave blank lines before the declaration, where XML allows none.
    data = re.sub(rb"\A(?:\xef\xbb\xbf)?(\s+)(<\?xml.*?\?>)", rb"\2\1", data, count=1)
    try:
        root = etree.fromstring(data, parser)
    except etree.XMLSyntaxError as error:
        if error.code == etree.ErrorTypes.ERR_LT_IN_ATTRIBUTE and _BRACKETED_NAME.search(data):
            return parse_xml(path, _BRACKETED_NAME.sub(rb'="&lt;\1&gt;"', data), remedy)
        cause = re.sub(r", line \d+, column \d+$", "", error.msg or "it is empty")[:200]
        raise InputError(
            f"{path}, line {error.lineno or 1}: is not XML ({cause}). {remedy}."
        ) from None
    if (types := root.getroottree().docinfo.internalDTD) and types.entities():
        raise _entity_error(path, 1)
    return root


def xml_bytes(root: Element) -> bytes:
    """Returns an element's whole document as UTF-8."""
    from lxml import etree

    return bytes(etree.tostring(root.getroottree(), encoding="utf-8", xml_declaration=True))


def _entity_error(path: Path, line: int) -> InputError:
    return InputError(
        f"{path}, line {line}: <!DOCTYPE> has an <!ENTITY> declaration, which could read "
        "other files or fill the memory. Remove it."
    )


def tag_of(element: Element) -> str:
    """Returns an element's tag without its namespace."""
    return str(element.tag).rpartition("}")[2]


def child(element: Element | None, path: str) -> Element | None:
    """Returns the first element at a path such as "asset/unit", in any namespace."""
    return next(children(element, path), None)


def children(element: Element | None, path: str) -> Iterator[Element]:
    """Returns all elements at a path, in any namespace. None has no children."""
    steps = (step and f"{{*}}{step}" if step != "." else step for step in path.split("/"))
    return iter(()) if element is None else iter(element.iterfind("/".join(steps)))


def text_of(element: Element | None, path: str = ".") -> str:
    """Returns the text of the element at a path, without comments, or "" if there is none."""
    if (found := child(element, path)) is None:
        return ""
    return "".join([found.text or "", *(inner.tail or "" for inner in found)]).strip()


class XmlFile:
    """A parsed XML file, with methods that read its numbers and follow its references."""

    def __init__(
        self, path: Path, root_tag: str, max_bytes: int, data: bytes | None = None
    ) -> None:
        self.path = path
        self.data = read_bytes(path, max_bytes) if data is None else data
        self.root = parse_xml(path, self.data)
        if tag_of(self.root).lower() != root_tag.lower():
            remedy = "Check that it is the right file"
            raise self.error(self.root, f"should be <{root_tag}>", remedy)

    def error(self, element: Element, problem: str, remedy: str = "Export it again") -> InputError:
        return InputError(f"{self.place(element)} {problem}. {remedy}.")

    def place(self, element: Element) -> str:
        """Returns the file, line, tag and nearest name of an element, to start a message with."""
        for owner in (element, *element.iterancestors()):
            if name := owner.get("id") or owner.get("name"):
                within = "" if owner is element else f" of <{tag_of(owner)}>"
                break
        title = f"{within} '{name[:80]}'" if name else ""
        return f"{self.path}, line {element.sourceline}: <{tag_of(element)}>{title}"

    def by_id(self, url: str, tag: str = "") -> Element | None:
        name = url.strip().removeprefix("#")
        found = self._ids.get(name) or self._ids.get(unquote(name), [])
        return next((element for element in found if tag in ("", tag_of(element))), None)

    def linked(self, element: Element, attribute: str, tag: str = "") -> Element:
        """Returns the element that an attribute refers to, which must exist."""
        url = element.get(attribute, "")
        if (found := self.by_id(url, tag)) is None:
            problem = f"refers to the {tag or 'element'} '{url[:80]}', which is missing"
            raise self.error(element, problem)
        return found

    def integer(self, element: Element, attribute: str, default: int | None = None) -> int:
        text = element.get(attribute, "" if default is None else str(default)).strip()
        if not re.fullmatch(r"\+?[0-9]{1,15}", text):
            raise self.error(element, f"has the {attribute} '{text[:20]}', which is no count")
        return int(text)

    def numbers(self, element: Element, kind: type = float, text: str | None = None) -> np.ndarray:
        """Returns an element's numbers, which may have decimal commas and may be NaN."""
        text = text_of(element) if text is None else text
        if "#" in text or "(" in text:
            text = _WINDOWS_NAN.sub("nan", text)
        try:
            return parse_numbers(text.replace(",", "."), kind)
        except ValueError as error:
            remedy = "Put spaces between the numbers"
            raise self.error(element, f"cannot be read, as {error}", remedy) from None

    def vector(self, element: Element, *counts: int, text: str | None = None) -> np.ndarray:
        """Returns an element's finite numbers, of which there must be one of `counts`."""
        values = self.numbers(element, text=text)
        if len(values) not in counts or not (np.abs(values) < 1e30).all():
            wanted = " or ".join(map(str, counts))
            raise self.error(element, f"should hold {wanted} finite number{'s' * (counts != (1,))}")
        return values

    @cached_property
    def _ids(self) -> dict[str, list[Element]]:
        """The elements by id. Some exporters give the same id to several kinds of element."""
        ids: dict[str, list[Element]] = {}
        for element in self.root.iterfind(".//*[@id]"):
            ids.setdefault(element.get("id"), []).append(element)
        return ids
