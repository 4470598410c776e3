"""Finds where the copies of a <population> stand, by the rules of Gazebo Classic."""

import zlib

import numpy as np

from ...sim.base.errors import suggest, warn
from ...sim.formats.xml_files import Element, XmlFile, child, text_of
from ...sim.models.nodes import MAX_NODES
from .elements import values_of

_DISTRIBUTIONS = ("random", "uniform", "grid", "linear-x", "linear-y", "linear-z")
_GOLDEN_RATIO = (1 + 5**0.5) / 2


def population_positions(file: XmlFile, population: Element, pose: np.ndarray) -> np.ndarray:
    """Returns the position in the world of each copy. `pose` is that of the population."""
    kind = text_of(population, "distribution/type").lower() or "random"
    if kind not in _DISTRIBUTIONS:
        advice = suggest(kind, _DISTRIBUTIONS)
        problem = f"has the unknown distribution '{kind[:80]}'"
        raise file.error(population, problem, f"{advice} Correct its <type>")
    if kind == "grid":
        shape = _counts(file, population, "distribution/rows", "distribution/cols")
        step = values_of(file, population, "distribution/step", 0.5, 0.5, 0)
        rows, columns = np.indices(shape).reshape(2, -1)
        offsets = np.column_stack([columns, rows, 0 * rows]) * step
        centre = offsets[-1] / 2
    elif child(population, "box") is not None:
        size = values_of(file, population, "box/size", 1, 1, 1)
        offsets, centre = _fractions(file, population, kind) * size, size / 2
    elif child(population, "cylinder") is not None and kind in ("random", "uniform"):
        (radius,) = values_of(file, population, "cylinder/radius", 1)
        (length,) = values_of(file, population, "cylinder/length", 1)
        area, turn, height = _fractions(file, population, kind).T
        across = radius * np.sqrt(area) * np.exp(2j * np.pi * turn)
        offsets, centre = np.column_stack([across.real, across.imag, length * height]), np.zeros(3)
    else:
        raise file.error(population, f"has no region for a {kind} distribution", "Add a <box>")
    # Gazebo turns a grid or a box about its first corner.
    return np.asarray(pose[:3, 3] - centre + offsets @ pose[:3, :3].T)


def _fractions(file: XmlFile, population: Element, kind: str) -> np.ndarray:
    """Returns a point of the unit cube for each copy."""
    (count,) = _counts(file, population, "model_count")
    fractions, numbers = np.full((count, 3), 0.5), np.arange(count)
    if kind.startswith("linear"):
        fractions[:, "xyz".index(kind[-1])] = numbers / count
        return fractions
    warn(
        f"{file.place(population)} is {kind}, so Gazebo places it anew in each run. Its copies "
        "stand in the same region here, in other places. To keep Gazebo's, save the world there."
    )
    if kind == "uniform":
        fractions[:, 0] = (numbers + 0.5) / count
        fractions[:, 1] = (numbers * _GOLDEN_RATIO + 0.5) % 1
        return fractions
    seed = zlib.crc32(population.get("name", "").encode()), population.getparent().index(population)
    return np.random.default_rng(seed).random((count, 3))


def _counts(file: XmlFile, population: Element, *paths: str) -> tuple[int, ...]:
    counts = np.concatenate([values_of(file, population, path, 1) for path in paths])
    if (counts < 1).any() or (counts % 1).any() or counts.prod() > MAX_NODES:
        given = " by ".join(f"{count:g}" for count in counts)
        remedy = f"Give whole numbers that make from 1 to {MAX_NODES:,}"
        raise file.error(population, f"asks for {given} copies", remedy)
    return tuple(map(int, counts))
