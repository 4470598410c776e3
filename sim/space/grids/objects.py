"""Objects as upright boxes: one at a time for users, and as rows of an array for queries."""

import hashlib
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...base.errors import InputError
from .grid import as_places

Name = str | int

BOX, REMOVED = -1, -2  # in place of a count of runs
ROW = np.dtype(
    [
        ("key", "i8"), ("name", "O"), ("class_name", "O"), ("position_m", "f8", 3),
        ("size_m", "f8", 3), ("yaw_deg", "f8"), ("first_run", "i4"), ("run_count", "i4"),
        ("is_obstacle", "?"),
    ],
    align=True,
)  # fmt: skip


@dataclass(frozen=True)
class SpaceObject:
    """An object on a space map, as an upright box.

    Attributes:
        name: Text or a whole number. An unnamed instance in a scene, such as a plant, has its id.
        position_m: The centre of the box.
        size_m: The size along the box's local x, y and z.
        yaw_deg: The rotation about z. The box's front is its local +x.
        is_obstacle: Whether agents must avoid the object.
        class_name: The object's class, or an empty string.
    """

    name: Name
    position_m: tuple[float, float, float]
    size_m: tuple[float, float, float]
    yaw_deg: float = 0.0
    is_obstacle: bool = True
    class_name: str = ""

    @classmethod
    def of(cls, row: Any) -> "SpaceObject":
        """Makes an object from the form in which a map stores it.

        Args:
            row: One element of a map's structured array of objects.

        Returns:
            The object.
        """
        key, name, class_name, position_m, size_m, yaw_deg, _, _, is_obstacle = row.item()
        box_m = tuple(position_m.tolist()), tuple(size_m.tolist())
        return cls(name or key, *box_m, yaw_deg, is_obstacle, class_name)


def key_of(name: Name) -> int:
    """Returns a name's integer key. A number is its own key, and text has a negative hash."""
    if isinstance(name, str) and name:
        digest = hashlib.blake2b(name.encode(errors="surrogatepass"), digest_size=8).digest()
        return -1 - int.from_bytes(digest) // 2
    if not (isinstance(name, Integral) and 0 <= name < 2**63):
        raise InputError(f"{name!r} cannot name an object. Give text, or a whole number from 0.")
    return int(name)


def new_rows(
    names: Any,
    positions_m: ArrayLike,
    sizes_m: ArrayLike,
    yaws_deg: Any = 0,
    is_obstacle: Any = True,
    class_names: Any = "",
) -> np.ndarray:
    """Checks a user's values and makes rows. Values after the positions may be shared by all."""
    rows = np.zeros(len(names), ROW)
    if isinstance(names, np.ndarray) and names.dtype.kind in "iu" and names.min(initial=0) >= 0:
        rows["key"], rows["name"] = names, ""
    else:
        rows["key"] = [key_of(name) for name in names]
        rows["name"] = [str(name) if isinstance(name, str) else "" for name in names]
    if len(np.unique(rows["key"])) < len(rows):
        raise InputError("Two of the objects have the same name. Rename one.")
    try:
        for column, values in (("position_m", positions_m), ("size_m", sizes_m)):
            places_m = as_places(values, column, rank=min(max(np.ndim(values), 1), 2))
            rows[column][:, : places_m.shape[-1]] = places_m
        rows["yaw_deg"] = yaws_deg
        rows["is_obstacle"] = is_obstacle
        rows["class_name"] = class_names
    except (TypeError, ValueError):
        raise InputError("Give each object one position, size, yaw, flag and class.") from None
    if (rows["size_m"] < 0).any() or not np.isfinite(rows["yaw_deg"]).all():
        raise InputError("An object has a negative size, or a yaw that is not finite. Fix it.")
    if not all(isinstance(name, str) for name in np.ravel(np.array(class_names, object))):
        raise InputError("An object's class is not text. Give it a name.")
    rows["run_count"] = BOX
    return rows


def to_local(offsets_m: np.ndarray, yaws_deg: ArrayLike) -> np.ndarray:
    """Rotates (..., 2 or 3) offsets from the world into frames with these yaws."""
    turned = (offsets_m[..., 0] + 1j * offsets_m[..., 1]) * np.exp(-1j * np.radians(yaws_deg))
    return np.concatenate([turned.real[..., None], turned.imag[..., None], offsets_m[..., 2:]], -1)


def distances_m(rows: np.ndarray, place_m: np.ndarray) -> np.ndarray:
    """Returns a point's distances to the boxes. Without z, they are measured from above."""
    offsets_m = to_local(place_m - rows["position_m"][:, : len(place_m)], rows["yaw_deg"])
    outside_m = np.maximum(np.abs(offsets_m) - rows["size_m"][:, : len(place_m)] / 2, 0)
    return np.asarray(np.linalg.norm(outside_m, axis=1))


def bounding_boxes_m(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the lowest and the highest corners of the rows' axis-aligned bounding boxes."""
    yaws, (length, width, height) = np.radians(rows["yaw_deg"]), rows["size_m"].T / 2
    cos, sin = np.abs(np.cos(yaws)), np.abs(np.sin(yaws))
    reach_m = np.column_stack([cos * length + sin * width, sin * length + cos * width, height])
    return rows["position_m"] - reach_m, rows["position_m"] + reach_m
