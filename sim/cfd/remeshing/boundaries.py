"""Where the surface runs between an air node and a solid node, as a point and a plane."""

from typing import NamedTuple

import numpy as np

from ...mesh.distances import are_within, closest_points, triangle_tree
from ...mesh.textured import area_vectors, normalised
from .flooding import dilated
from .lattice import Crossings, Lattice

_OPENING_BIAS = 0.05  # of a cell, so that a door that lies in its wall's face counts
_GUESS_WEIGHT = 0.02  # the weight of a plane that only the lattice suggests


class Boundary(NamedTuple):
    """One row for each lattice edge between air and solid, in order. Lengths are in cells."""

    edges: np.ndarray
    fractions: np.ndarray  # how far along the edge, from 0 to 1
    normals: np.ndarray
    offsets: np.ndarray  # the plane is normal · point + offset = 0
    weights: np.ndarray
    triangles: np.ndarray  # the source triangle that each row stands for


class Sheets:
    """Triangles with air on both sides. Creating this thickens them, by changing `is_air`."""

    def __init__(
        self,
        lattice: Lattice,
        corners: np.ndarray,
        crossings: Crossings,
        is_air: np.ndarray,
        thickness: float,
    ) -> None:
        self.reach, self.is_taken = thickness / 2, np.zeros(lattice.shape, bool)
        starts, ends = lattice.ends(crossings.edges)
        found = np.flatnonzero(is_air.take(starts) & is_air.take(ends))
        # An edge that goes in and out again beside a solid only grazes one of its corners.
        edges = np.unique(crossings.edges[found], return_inverse=True)[1]
        is_odd = np.bincount(edges)[edges] % 2 == 1
        is_beside = dilated(~is_air, 2).flat[starts[found]]
        self.triangles = np.unique(crossings.triangles[found[is_odd | ~is_beside]])
        found = found[np.isin(crossings.triangles[found], self.triangles)]
        if len(found):
            self.tree = triangle_tree(corners[self.triangles])
            self.is_taken.flat[starts[found]] = self.is_taken.flat[ends[found]] = True
            near = np.flatnonzero(dilated(self.is_taken, int(self.reach + 0.5)) & is_air)
            self.is_taken.flat[near] = are_within(self.tree, lattice.places(near), self.reach)
            is_air &= ~self.is_taken


def boundary_of(
    lattice: Lattice,
    corners: np.ndarray,
    is_opening: np.ndarray,
    crossings: Crossings,
    is_air: np.ndarray,
    sheets: Sheets,
) -> Boundary:
    differs = np.zeros((*lattice.shape, 3), bool)
    for axis in range(3):
        lines = np.moveaxis(is_air, axis, 0)
        np.moveaxis(differs[..., axis], axis, 0)[:-1] = lines[1:] != lines[:-1]
    edges, facing = np.flatnonzero(differs), normalised(area_vectors(corners))
    starts, ends = lattice.ends(edges)
    origins, axes = lattice.places(starts), np.eye(3).take(edges % 3, axis=0)
    starts_in_air = is_air.take(starts)

    # On each edge, choose the crossing that the air meets first.
    hits = np.flatnonzero(differs.take(crossings.edges))
    rows = np.searchsorted(edges, crossings.edges[hits])
    depths = np.where(starts_in_air[rows], crossings.fractions[hits], 1 - crossings.fractions[hits])
    depths -= _OPENING_BIAS * is_opening[crossings.triangles[hits]]
    nearest = np.full(len(edges), np.inf)
    np.minimum.at(nearest, rows, depths)
    hits, rows = hits[depths == nearest[rows]], rows[depths == nearest[rows]]
    triangles, fractions = np.zeros_like(edges), np.full(len(edges), 0.5)
    triangles[rows], fractions[rows] = crossings.triangles[hits], crossings.fractions[hits]
    points, normals = origins + axes * fractions[:, None], facing.take(triangles, axis=0)

    weights = np.ones(len(edges))
    is_thickened = sheets.is_taken.take(np.where(starts_in_air, ends, starts))
    if len(rows := np.flatnonzero(is_thickened)):
        in_air = origins[rows] + axes[rows] * ~starts_in_air[rows, None]
        closest, found = closest_points(sheets.tree, in_air)
        triangles[rows], normals[rows] = sheets.triangles[found], normalised(in_air - closest)
        points[rows] = closest + sheets.reach * normals[rows]
    if len(rows := np.flatnonzero((nearest == np.inf) & ~is_thickened)):
        closest, triangles[rows] = closest_points(triangle_tree(corners), points[rows])
        points[rows], normals[rows], weights[rows] = _caps(
            points[rows], axes[rows], closest, facing[triangles[rows]]
        )
    with np.errstate(all="ignore"):
        fractions = _dots(points - origins, normals) / _dots(axes, normals)
    fractions = np.nan_to_num(fractions, nan=0.5).clip(0, 1)
    return Boundary(edges, fractions, normals, -_dots(points, normals), weights, triangles)


def _caps(
    middles: np.ndarray, axes: np.ndarray, closest: np.ndarray, facing: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Returns the points, normals and weights of caps over closed gaps.

    A cap continues the plane of the triangle at its rim, or else lies level with the rim. A plane
    that misses the edge by far is no guide, as it may belong to the solid's other side.
    """
    offsets = middles - closest
    is_in_plane = np.abs(_dots(offsets, facing)) < np.abs(_dots(axes, facing)) / 2 + 0.5
    is_level = np.abs(_dots(offsets, axes)) <= 0.5
    points = np.where((is_in_plane | is_level)[:, None], closest, middles)
    weights = np.where(is_in_plane, 1, _GUESS_WEIGHT)
    return points, np.where(is_in_plane[:, None], facing, axes), weights


def _dots(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.asarray(np.einsum("ij,ij->i", first, second))
