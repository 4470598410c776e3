"""Fills a <mesh> with vertices and primitives."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
from lxml import etree

from ...sim.formats.xml_files import Element, child, children
from ...sim.mesh.textured import diagonal, distinct_rows
from .primitives import Primitive

_DIGITS = 8


def add_element(
    parent: Element, tag: str, text: str | None = None, /, **attributes: object
) -> Element:
    """Adds a child in the parent's namespace, leaving out the attributes that are None."""
    given = {name: str(value) for name, value in attributes.items() if value is not None}
    element = etree.SubElement(parent, etree.QName(etree.QName(parent).namespace, tag), given)
    element.text = text
    return element


def as_text(numbers: np.ndarray | Sequence[float], digits: int = _DIGITS) -> str:
    flat = np.ravel(numbers).tolist()
    return (f"%.{digits}g " * len(flat) % tuple(flat)).rstrip()


def write_mesh(
    mesh: Element, positions: np.ndarray, primitives: Sequence[Primitive], ids: set[str]
) -> None:
    """Replaces the vertices and primitives of a <mesh>. Its old <source> elements stay.

    `ids` holds the ids in use, and the new ones are added to it.
    """
    stem, old = mesh.getparent().get("id", "mesh"), child(mesh, "vertices")
    sources = list(children(mesh, "source"))

    def add_source(title: str, names: Sequence[str], rows: np.ndarray, digits: int) -> str:
        name = _unused_id(f"{stem}-{title}", ids)
        sources.append(source := add_element(mesh, "source", id=name))
        array = _unused_id(f"{name}-array", ids)
        add_element(source, "float_array", as_text(rows, digits), id=array, count=rows.size)
        common = add_element(source, "technique_common")
        accessor = add_element(
            common, "accessor", source=f"#{array}", count=len(rows), stride=len(names)
        )
        for param in names:
            add_element(accessor, "param", name=param, type="float")
        return f"#{name}"

    vertices = add_element(mesh, "vertices", **({} if old is None else old.attrib))
    vertices.set("id", vertices.get("id") or _unused_id(f"{stem}-vertices", ids))
    url = add_source("position", "XYZ", positions, _digits_for(positions))
    add_element(vertices, "input", semantic="POSITION", source=url)
    vertices.extend(list(children(old, "extra")))
    lists = []
    for primitive in filter(lambda primitive: len(primitive.vertices), primitives):
        attributes = {**primitive.element.attrib, "count": len(primitive.vertices)}
        tag = "lines" if primitive.is_lines else "triangles"
        lists.append(element := add_element(mesh, tag, **attributes))
        add_element(element, "input", semantic="VERTEX", source=f"#{vertices.get('id')}", offset=0)
        columns = [primitive.vertices.ravel()]
        for link in primitive.inputs:
            rows, numbers = distinct_rows(link.values.reshape(-1, len(link.names)))
            url = add_source(link.semantic.lower(), link.names, rows, _DIGITS - 1)
            attributes = {"semantic": link.semantic, "source": url, "offset": len(columns)}
            add_element(element, "input", **attributes, set=link.set)
            columns.append(numbers)
        add_element(element, "p", " ".join(map(str, np.column_stack(columns).ravel().tolist())))
        element.extend(list(children(primitive.element, "extra")))
    mesh[:] = [*sources, vertices, *lists, *children(mesh, "extra")]
    etree.indent(mesh, level=sum(1 for _ in mesh.iterancestors()))


def _unused_id(stem: str, ids: set[str]) -> str:
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    ids.add(name := next(candidate for candidate in names if candidate not in ids))
    return name


def _digits_for(positions: np.ndarray) -> int:
    """Returns how many digits positions need, more for a small mesh far from the origin."""
    remoteness = np.abs(positions).max(initial=0) / (diagonal([positions]) or 1)
    return min(_DIGITS + 1 + math.ceil(math.log10(max(remoteness, 1))), 17)
