"""Where the surface runs between a node of air and a solid one: a point and a plane."""

from typing import NamedTuple

import numpy as np

from ...mesh.distances import are_within, closest_points, triangle_tree
from ...mesh.textured import area_vectors, normalised
from .flooding import dilated
from .lattice import Crossings, Lattice

_OPENINGS_LEAD = 0.05  # of a cell, so that a door that lies in its wall's face counts
_GUESSED = 0.02  # the weight of a plane that only the lattice suggests


class Boundary(NamedTuple):
    """A row for each such edge, in their order. Places are in cells."""

    edges: np.ndarray
    shares: np.ndarray  # of the way along the edge
    normals: np.ndarray
    offsets: np.ndarray  # the plane is normal · place + offset = 0
    weights: np.ndarray
    triangles: np.ndarray  # that it stands for


class Sheets:
    """Triangles with air on both sides. Making this takes the air near them."""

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
        _, edges, counts = np.unique(
            crossings.edges[found], return_inverse=True, return_counts=True
        )
        is_beside = dilated(~is_air, 2).flat[starts[found]]
        self.triangles = np.unique(
            crossings.triangles[found[(counts[edges] % 2 == 1) | ~is_beside]]
        )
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
    origins, ways = lattice.places(starts), np.eye(3).take(edges % 3, axis=0)
    starts_in_air = is_air.take(starts)

    # Of the crossings on an edge, the one that the air meets first.
    own = np.flatnonzero(differs.take(crossings.edges))
    rows = np.searchsorted(edges, crossings.edges[own])
    depths = np.where(starts_in_air[rows], crossings.shares[own], 1 - crossings.shares[own])
    depths -= _OPENINGS_LEAD * is_opening[crossings.triangles[own]]
    least = np.full(len(edges), np.inf)
    np.minimum.at(least, rows, depths)
    own, rows = own[depths == least[rows]], rows[depths == least[rows]]
    triangles, shares, weights = np.zeros_like(edges), np.full(len(edges), 0.5), np.ones(len(edges))
    triangles[rows], shares[rows] = crossings.triangles[own], crossings.shares[own]
    points, normals = origins + ways * shares[:, None], facing.take(triangles, axis=0)

    is_thickened = sheets.is_taken.take(np.where(starts_in_air, ends, starts))
    if len(rows := np.flatnonzero(is_thickened)):
        in_air = origins[rows] + ways[rows] * ~starts_in_air[rows, None]
        closest, found = closest_points(sheets.tree, in_air)
        triangles[rows], normals[rows] = sheets.triangles[found], normalised(in_air - closest)
        points[rows] = closest + sheets.reach * normals[rows]
    if len(rows := np.flatnonzero((least == np.inf) & ~is_thickened)):
        closest, triangles[rows] = closest_points(triangle_tree(corners), points[rows])
        points[rows], normals[rows], weights[rows] = _caps(
            points[rows], ways[rows], closest, facing[triangles[rows]]
        )
    with np.errstate(all="ignore"):
        shares = _dots(points - origins, normals) / _dots(ways, normals)
    offsets = -_dots(points, normals)
    return Boundary(
        edges, np.nan_to_num(shares, nan=0.5).clip(0, 1), normals, offsets, weights, triangles
    )


def _caps(
    middles: np.ndarray, ways: np.ndarray, closest: np.ndarray, facing: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A cap goes on in the plane of its rim's triangle, or else lies level with its rim.

    A plane that misses the edge by far is no guide: it may be that of the solid's other side.
    """
    offsets = middles - closest
    is_in_plane = np.abs(_dots(offsets, facing)) < np.abs(_dots(ways, facing)) / 2 + 0.5
    is_level = np.abs(_dots(offsets, ways)) <= 0.5
    points = np.where((is_in_plane | is_level)[:, None], closest, middles)
    return points, np.where(is_in_plane[:, None], facing, ways), np.where(is_in_plane, 1, _GUESSED)


def _dots(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.asarray(np.einsum("ij,ij->i", first, second))
