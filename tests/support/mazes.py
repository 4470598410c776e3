"""Reads the Moving AI benchmarks, and checks paths through cells."""

import numpy as np


def read_maze(path):
    """Returns the free cells as [x, y], and the rows of start, goal and optimal length."""
    rows = path.read_text().splitlines()[4:]
    is_free = np.ascontiguousarray(np.isin([list(row) for row in rows], [".", "G"]).T)
    table = np.loadtxt(f"{path}.scen", skiprows=1, usecols=range(4, 9))
    return is_free, [(row[:2].astype(int), row[2:4].astype(int), row[4]) for row in table]


def length_of(way):
    return np.linalg.norm(np.diff(way, axis=0), axis=1).sum()


def checked_length(is_free, way, start, goal):
    """Returns a path's length, after checking that it joins neighbours and cuts no corner."""
    assert (way[0] == start).all() and (way[-1] == goal).all()
    assert (np.abs(np.diff(way, axis=0)).max(axis=1) == 1).all()
    for takes_next in np.ndindex(*[2] * way.shape[1]):
        assert is_free[tuple(np.where(takes_next, way[1:], way[:-1]).T)].all()
    return length_of(way)
