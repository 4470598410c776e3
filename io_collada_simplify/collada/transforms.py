"""Reads the transforms of a <node>."""

import math

import numpy as np

from ...sim.formats.xml_files import Element, XmlFile, tag_of
from ...sim.mesh.textured import normalised
from ...sim.models.nodes import scaling

_COUNTS = {"matrix": 16, "translate": 3, "rotate": 4, "scale": 3, "lookat": 9, "skew": 7}


def node_matrix(file: XmlFile, node: Element) -> np.ndarray:
    """Returns the product of a node's transforms, which is its matrix in its parent."""
    matrix = np.eye(4)
    for step in node:
        if (tag := tag_of(step)) in _COUNTS:
            matrix = matrix @ _matrix(tag, file.vector(step, _COUNTS[tag]))
            if not (np.abs(matrix) < 1e30).all():
                raise file.error(step, "makes a transform that is not finite")
    return matrix


def _matrix(tag: str, values: np.ndarray) -> np.ndarray:
    matrix = np.eye(4)
    match tag:
        case "matrix":
            matrix[:3] = values.reshape(4, 4)[:3]
        case "translate":
            matrix[:3, 3] = values
        case "scale":
            matrix = scaling(values)
        case "rotate":
            turn, angle = np.cross(np.eye(3), normalised(values[:3])), math.radians(values[3])
            matrix[:3, :3] += math.sin(angle) * turn + (1 - math.cos(angle)) * turn @ turn
        case "lookat":
            eye, target, up = values.reshape(3, 3)
            back = normalised(eye - target)
            right = normalised(np.cross(up, back))
            matrix[:3] = np.column_stack([right, np.cross(back, right), back, eye])
        case "skew":  # slides along the second vector, until the first has turned by the angle
            turned, slide = values[1:4], normalised(values[4:])
            across = normalised(turned - (turned @ slide) * slide)
            before = math.atan2(turned @ slide, turned @ across)
            amount = math.tan(before + math.radians(values[0])) - math.tan(before)
            matrix[:3, :3] += amount * np.outer(slide, across)
    return matrix
