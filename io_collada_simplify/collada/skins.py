"""Reads and rewrites a <skin>, the joints' weights for the vertices of a geometry."""

from dataclasses import dataclass

import numpy as np

from ...sim.formats.xml_files import Element, XmlFile, child, children, text_of
from ...sim.mesh.polygons import runs
from ...sim.models.nodes import Weights
from .primitives import PrimitiveReader


@dataclass(frozen=True, eq=False)
class Skin:
    element: Element  # the <vertex_weights>
    bind_matrix: np.ndarray
    counts: np.ndarray  # how many rows each vertex has
    rows: np.ndarray
    weights: Weights

    def remap(self, source_vertices: np.ndarray) -> None:
        """Rewrites the element for new vertices, each with the weights of its source vertex."""
        counts = self.counts[source_vertices]
        owners, steps = runs(counts)
        rows = self.rows[(np.cumsum(self.counts) - self.counts)[source_vertices][owners] + steps]
        self.element.set("count", str(len(counts)))
        for tag, numbers in (("vcount", counts), ("v", rows)):
            if (target := child(self.element, tag)) is not None:
                target[:], target.text = [], " ".join(map(str, numbers.ravel().tolist()))


def read_skin(file: XmlFile, reader: PrimitiveReader, skin: Element, vertex_count: int) -> Skin:
    element, bind = child(skin, "vertex_weights"), child(skin, "bind_shape_matrix")
    links = {link.get("semantic"): link for link in children(element, "input")}
    if not {"JOINT", "WEIGHT"} <= set(links):
        raise file.error(skin, "has no <vertex_weights> with a JOINT and a WEIGHT")
    offsets = {name: file.integer(link, "offset", 0) for name, link in links.items()}
    counts, indices = (file.numbers(element, int, text_of(element, tag)) for tag in ("vcount", "v"))
    stride, stated = max(offsets.values()) + 1, file.integer(element, "count", len(counts))
    if not stated == len(counts) == vertex_count:
        problem = f"has the count {stated:,} and {len(counts):,} entries"
        raise file.error(element, f"{problem}, for {vertex_count:,} vertices")
    if (counts < 0).any() or sum(counts.tolist()) * stride != len(indices):
        raise file.error(element, f"has {len(indices):,} indices, which do not fit its <vcount>")
    source = file.linked(links["JOINT"], "source", "source")
    names = (text_of(source, "Name_array") or text_of(source, "IDREF_array")).split()
    rows, shares = indices.reshape(-1, stride), reader.source(links["WEIGHT"]).rows[:, 0]
    joints, chosen = rows[:, offsets["JOINT"]], rows[:, offsets["WEIGHT"]]
    if ((joints < -1) | (joints >= len(names)) | (chosen < 0) | (chosen >= len(shares))).any():
        raise file.error(element, "has a JOINT or WEIGHT index that is out of range")
    has_joint = joints >= 0  # -1 binds a vertex to the shape itself
    values = np.nan_to_num(shares[chosen[has_joint]], posinf=1, neginf=0)
    weights = Weights(tuple(names), runs(counts)[0][has_joint], joints[has_joint], values)
    matrix = np.eye(4) if bind is None else file.vector(bind, 16).reshape(4, 4)
    return Skin(element, matrix, counts, rows, weights)
