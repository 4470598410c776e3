"""Reads a mesh's lists of triangles, polygons and lines, with the values at their corners."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...sim.formats.xml_files import Element, XmlFile, child, children, tag_of, text_of
from ...sim.mesh import polygons
from ...sim.mesh.textured import ChannelKind

PRIMITIVE_TAGS = (
    "triangles", "polylist", "polygons", "tristrips", "trifans", "lines", "linestrips",
)  # fmt: skip
_KINDS: dict[str, ChannelKind] = {"NORMAL": "normal", "TEXCOORD": "uv", "COLOR": "color"}
_MIN_NUMBERS = {"POSITION": 3, "NORMAL": 3, "TEXCOORD": 2, "COLOR": 3}
_MAX_INPUTS, _MAX_NUMBERS = 32, 4
_MAX_VALUE = 1e15


class Source(NamedTuple):
    """The numbers of a <source>, with a name for each column."""

    names: tuple[str, ...]
    rows: np.ndarray


@dataclass(frozen=True, eq=False)
class Input:
    """The values of an <input> at each corner of a primitive."""

    semantic: str
    set: str | None
    names: tuple[str, ...]
    values: np.ndarray  # (N, corners, names)

    @property
    def kind(self) -> ChannelKind:
        return _KINDS.get(self.semantic, "tangent")


@dataclass(frozen=True, eq=False)
class Primitive:
    """An element such as <triangles> or <polylist>, broken down into triangles or lines."""

    element: Element
    vertices: np.ndarray  # (N, 3) of triangles, or (N, 2) of lines
    inputs: tuple[Input, ...]

    @property
    def is_lines(self) -> bool:
        return bool(self.vertices.shape[1] == 2)


class PrimitiveReader:
    """Reads a document's primitives, and each <source> that they share once."""

    def __init__(self, file: XmlFile) -> None:
        self._file = file
        self._sources: dict[Element, Source] = {}

    def positions(self, mesh: Element) -> np.ndarray:
        for link in children(mesh, "vertices/input"):
            if link.get("semantic") == "POSITION":
                rows = self.source(link).rows[:, :3]
                if not (np.abs(rows) < _MAX_VALUE).all():
                    source = self._file.linked(link, "source", "source")
                    raise self._file.error(source, "has a position that is not a finite number")
                return rows
        raise self._file.error(mesh, "has no <vertices> with a POSITION")

    def source(self, link: Element) -> Source:
        """Returns the <source> that an <input> refers to."""
        source = self._file.linked(link, "source", "source")
        if source not in self._sources:
            self._sources[source] = self._read_source(source)
        table, fewest = self._sources[source], _MIN_NUMBERS.get(link.get("semantic"), 1)
        if len(table.names) < fewest:
            raise self._file.error(source, f"has fewer than {fewest} numbers for each entry")
        return table

    def read(self, element: Element, positions: np.ndarray) -> Primitive:
        file, links = self._file, list(children(element, "input"))
        vertex = next((link for link in links if link.get("semantic") == "VERTEX"), None)
        shared = list(children(element.getparent(), "vertices/input"))
        if vertex is None or len(links + shared) > _MAX_INPUTS:
            raise file.error(element, f"needs a VERTEX input, and at most {_MAX_INPUTS} others")
        offsets = {link: file.integer(link, "offset", 0) for link in links}
        indices, counts = self._indices(element, max(offsets.values()) + 1)
        vertices = self._checked(element, indices[:, offsets[vertex]], "VERTEX", len(positions))
        corners = _corners(element, counts, positions[vertices])
        inputs = []
        for link in (*shared, *links):
            if (semantic := link.get("semantic", "")) not in ("VERTEX", "POSITION"):
                names, rows = self.source(link)
                column = indices[:, offsets.get(link, offsets[vertex])]
                values = rows[self._checked(element, column, semantic, len(rows))[corners]]
                values = np.where(np.abs(values) < _MAX_VALUE, values, 0).astype(np.float32)
                inputs.append(Input(semantic, link.get("set"), names, values))
        return Primitive(element, vertices[corners], tuple(inputs))

    def _read_source(self, source: Element) -> Source:
        file, accessor = self._file, child(source, "technique_common/accessor")
        if accessor is None:
            raise file.error(source, "has no <accessor>")
        array = child(source, "float_array")
        values = file.numbers(array := file.linked(accessor, "source") if array is None else array)
        if (stated := file.integer(array, "count", len(values))) != len(values):
            raise file.error(array, f"has the count {stated:,}, but holds {len(values):,} numbers")
        count, stride = file.integer(accessor, "count"), max(file.integer(accessor, "stride", 1), 1)
        values = values[file.integer(accessor, "offset", 0) :]
        if count * stride > len(values):
            stated_size = f"the count {count:,} and the stride {stride:,}"
            raise file.error(accessor, f"has {stated_size}, for {len(values):,} numbers")
        named = {n: param.get("name") for n, param in enumerate(children(accessor, "param"))}
        named = {n: name for n, name in named.items() if name and n < stride}
        # Entries without a name are to be skipped, unless the exporter has named none.
        named = named or dict(zip(range(stride), "XYZW", strict=False))
        columns = list(named)[:_MAX_NUMBERS]
        rows = values[: count * stride].reshape(count, stride)[:, columns]
        return Source(tuple(named[column] for column in columns), rows)

    def _indices(self, element: Element, stride: int) -> tuple[np.ndarray, np.ndarray]:
        """Returns a row of indices for each corner, and how many corners each polygon has."""
        file, tag = self._file, tag_of(element)
        lists = list(element.iter("{*}p", "{*}h"))
        texts = [text_of(index_list) for index_list in lists]
        indices = file.numbers(element, int, " ".join(texts))
        if tag in ("triangles", "lines"):
            each = 3 if tag == "triangles" else 2
            lengths = np.full(len(indices) // (each * stride), each * stride)
        elif tag == "polylist":
            counts = file.numbers(element, int, text_of(element, "vcount"))
            lengths = np.clip(counts, -1, len(indices) + 1) * min(stride, len(indices) + 1)
        else:
            lengths = np.array([len(text.split()) for text in texts], int)
        if lengths.sum() != len(indices) or (lengths < 0).any() or (lengths % stride).any():
            problem = f"do not make whole {tag} of {stride} a corner"
            raise file.error(element, f"has {len(indices):,} indices, which {problem}")
        found = len(lengths) - sum(tag_of(index_list) == "h" for index_list in lists)
        if (stated := file.integer(element, "count", found)) != found:
            raise file.error(element, f"has the count {stated:,}, but holds {found:,}")
        return indices.reshape(-1, stride), lengths // stride

    def _checked(self, element: Element, indices: np.ndarray, name: str, count: int) -> np.ndarray:
        if len(wrong := indices[(indices < 0) | (indices >= count)]):
            problem = f"has the {name} index {wrong[0]}, which is out of range: there are {count:,}"
            raise self._file.error(element, problem)
        return indices


def _corners(element: Element, counts: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Returns the triangles or lines of a primitive, as indices of its corners."""
    tag = tag_of(element)
    if tag in ("lines", "linestrips"):
        return polygons.strip_lines(counts)
    if tag in ("tristrips", "trifans"):
        return (polygons.strip_triangles if tag == "tristrips" else polygons.fan_triangles)(counts)
    if child(element, "ph/h") is None:
        return polygons.polygon_triangles(points, counts)
    starts, loops = np.cumsum(counts) - counts, np.split(points, np.cumsum(counts)[:-1])
    outlines = [n for n, loop in enumerate(element.iter("{*}p", "{*}h")) if tag_of(loop) == "p"]
    triangles = [
        starts[first] + polygons.outline_triangles(loops[first:last])
        for first, last in zip(outlines, [*outlines[1:], None], strict=True)
        if counts[first:last].min() > 2
    ]
    return np.concatenate([np.zeros((0, 3), int), *triangles])
