"""Reads the numbers, flags and poses of single SDF elements."""

import numpy as np

from ...sim.formats.xml_files import Element, XmlFile, child, text_of
from ...sim.geometry.poses import matrices_of, pose


def values_of(file: XmlFile, owner: Element, path: str, *default: float) -> np.ndarray:
    """Returns the numbers at a path, which must be as many as those of the default."""
    element = child(owner, path)
    return file.vector(element, len(default)) if text_of(element) else np.array(default, float)


def is_true(text: str | None) -> bool:
    return (text or "").strip().lower() in ("true", "1")


def relative_to(owner: Element) -> str:
    """Returns the name of the frame that an element's <pose> is given in, or ""."""
    found = child(owner, "pose")
    return "" if found is None else str(found.get("relative_to") or found.get("frame") or "")


def local_pose(file: XmlFile, owner: Element) -> np.ndarray:
    """Returns an element's <pose> as it is written."""
    if not text_of(element := child(owner, "pose")):
        return np.eye(4)
    assert element is not None
    if element.get("rotation_format") == "quat_xyzw":
        values = file.vector(element, 7)[:, None]
        if not values[3:].any():
            raise file.error(element, "has a quaternion of zeros", "Write 0 0 0 1 for no rotation")
        return np.asarray(matrices_of(values[:3], values[3:])[0])
    position, angles = file.vector(element, 6).reshape(2, 3)
    return pose(position, angles if is_true(element.get("degrees")) else np.degrees(angles))
