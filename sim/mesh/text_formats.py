"""Named groups of triangles as ASCII STL and OBJ. Equal points are written with equal digits."""

from collections.abc import Mapping

import numpy as np

from .textured import area_vectors, distinct_rows, normalised

_PLACE, _FACE = "%.9g %.9g %.9g\n", "f %d %d %d\n"
_FACET = f"facet normal {_PLACE} outer loop\n" + f"  vertex {_PLACE}" * 3 + " endloop\nendfacet\n"


def ascii_stl(groups: Mapping[str, np.ndarray]) -> str:
    """Returns STL text with one solid for each group of (T, 3, 3) corners."""
    return "".join(
        f"solid {name}\n{_lines(_FACET, _with_normals(corners))}endsolid {name}\n"
        for name, corners in groups.items()
    )


def obj_text(groups: Mapping[str, np.ndarray]) -> str:
    points, numbers = distinct_rows(np.concatenate(list(groups.values())).reshape(-1, 3))
    faces = np.split(numbers.reshape(-1, 3) + 1, np.cumsum(list(map(len, groups.values())))[:-1])
    parts = (f"g {name}\n" + _lines(_FACE, rows) for name, rows in zip(groups, faces, strict=True))
    return _lines(f"v {_PLACE}", points) + "".join(parts)


def _with_normals(corners: np.ndarray) -> np.ndarray:
    return np.concatenate([normalised(area_vectors(corners))[:, None], corners], axis=1) + 0.0


def _lines(form: str, rows: np.ndarray) -> str:
    return form * len(rows) % tuple(rows.ravel().tolist())
