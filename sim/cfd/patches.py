"""Which triangles are walls, inlets and outlets, and the faces that bound the air."""

import re
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Literal

import numpy as np

from ..base.errors import InputError, suggest
from ..geometry.bounds import OUTWARD, bounds_of
from ..mesh import solids
from .settings import CfdSettings
from .soups import Soup

Kind = Literal["wall", "inlet", "outlet", "slip"]
_SIDES = ("top", "bottom", "east", "west", "north", "south")  # in the order of a box's faces
_INSET = 0.01  # of a cell, so that a box's faces cut a terrain of the same size


@dataclass(frozen=True)
class Patch:
    """A named part of the boundary, with one boundary condition.

    Attributes:
        name: The name in the exported files.
        kind: "wall", "inlet", "outlet" or "slip".
        is_side: Whether it is a side of the box around an outdoor domain.
    """

    name: str
    kind: Kind
    is_side: bool = False


@dataclass(frozen=True, eq=False)
class Surface:
    """Triangles that are grouped into patches.

    Attributes:
        corners_m: The (T, 3, 3) corners of the triangles.
        slots: (T,) the index of each triangle's patch.
        patches: The patches.
    """

    corners_m: np.ndarray
    slots: np.ndarray
    patches: tuple[Patch, ...]

    def corners_of(self, *kinds: Kind) -> np.ndarray:
        """Selects triangles by the kind of their patch.

        Args:
            *kinds: Any of "wall", "inlet", "outlet" and "slip".

        Returns:
            The (N, 3, 3) corners in metres.
        """
        is_chosen = np.array([patch.kind in kinds for patch in self.patches])
        return np.asarray(self.corners_m[is_chosen[self.slots]])

    def groups(self) -> dict[str, np.ndarray]:
        """Splits the triangles by patch.

        Returns:
            The (N, 3, 3) corners in metres, by patch name.
        """
        return {p.name: self.corners_m[self.slots == slot] for slot, p in enumerate(self.patches)}

    def without_empty_patches(self) -> "Surface":
        """Drops the patches that have no triangle.

        Returns:
            A new surface with the same triangles.
        """
        used, slots = np.unique(self.slots, return_inverse=True)
        return replace(self, slots=slots, patches=tuple(self.patches[slot] for slot in used))


WALLS = Patch("walls", "wall")


def in_patches(soup: Soup, settings: CfdSettings) -> Surface:
    """Sorts triangles into patches by name. A pattern that the user has given must match a name."""
    patches, slots = {WALLS: 0}, np.zeros(len(soup.names), np.int32)
    kinds: tuple[Kind, ...] = ("wall", "outlet", "inlet")
    taken: dict[str, Patch] = dict.fromkeys((*_SIDES, WALLS.name), WALLS)
    for kind, text in zip(kinds, (settings.walls, settings.outlets, settings.inlets), strict=True):
        for pattern in filter(None, map(str.strip, text.split(","))):
            matches = [_first_match(names, pattern) for names in soup.names]
            if not any(matches) and pattern != f"{kind}*":
                advice = suggest(pattern, dict.fromkeys(n for names in soup.names for n in names))
                raise InputError(f"{kind}s: no object, material or file is '{pattern}'. {advice}")
            for source in np.flatnonzero(list(map(bool, matches))):
                patch = Patch(_safe_name(matches[source]), kind)
                while taken.setdefault(patch.name.lower(), patch) != patch:
                    patch = Patch(f"{patch.name}_{kind}", kind)
                slots[source] = patches.setdefault(patch, len(patches))
    return Surface(soup.corners_m, slots[soup.sources], tuple(patches)).without_empty_patches()


def enclosed(surface: Surface, settings: CfdSettings) -> tuple[Surface, np.ndarray]:
    """Returns the surface with the box, floor or ceiling that the settings add, and its bounds."""
    bounds_m = bounds_of(surface.corners_m)
    box_m = bounds_m - _INSET * settings.cell_m * OUTWARD
    if settings.domain == "outdoors":
        default_m = max(2 * np.ptp(bounds_m[:, 2]), 10 * settings.cell_m)
        headroom_m = default_m if settings.headroom_m is None else settings.headroom_m
        box_m[:, :2] += settings.margin_m * OUTWARD
        box_m[1, 2] = bounds_m[1, 2] + headroom_m
        if np.ptp(box_m, axis=0).min() < 4 * settings.cell_m or (box_m[0] > box_m[1]).any():
            raise InputError("The box is under four cells wide. Raise margin_m, or lower cell_m.")
        sides, bounds_m = [_side(name, settings) for name in _SIDES], box_m
    elif settings.domain == "indoors" and settings.floor_and_ceiling:
        sides = [WALLS, WALLS]
    else:
        return surface, bounds_m
    faces_m = solids.box(np.ptp(box_m, axis=0)).corners[: 2 * len(sides), ::-1] + box_m.mean(axis=0)
    patches = tuple(dict.fromkeys([*surface.patches, *sides]))
    slots = np.append(surface.slots, np.repeat([patches.index(side) for side in sides], 2))
    return Surface(np.concatenate([surface.corners_m, faces_m]), slots, patches), bounds_m


def _first_match(names: tuple[str, ...], pattern: str) -> str:
    glob = pattern.lower().replace("[", "[[]")
    return next((name for name in names if fnmatchcase(name.lower(), glob)), "")


def _side(name: str, settings: CfdSettings) -> Patch:
    east, north = settings.wind_m_s
    inflow = {"west": east, "east": -east, "south": north, "north": -north}.get(name, 0)
    if name == "bottom":
        return WALLS
    return Patch(name, "slip" if name == "top" else "inlet" if inflow > 0 else "outlet", True)


def _safe_name(name: str) -> str:
    """Returns the name in a form that OpenFOAM and STL accept."""
    word = re.sub(r"\W", "_", name, flags=re.ASCII)
    return word if word[0].isalpha() else f"patch_{word}"
