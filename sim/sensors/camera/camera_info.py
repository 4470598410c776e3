"""Reads a lens from a ROS camera_info file."""

from pathlib import Path

import numpy as np

from ...formats.documents import DocumentNode, read_document
from ...geometry.lenses import Lens

MAX_SIDE_PX, MAX_PIXELS = 16384, 8192 * 8192
_COEFFICIENTS = {"plumb_bob": 5, "rational_polynomial": 8, "equidistant": 4, "fisheye": 4}


def read_camera_info(path: Path) -> Lens:
    """Returns the lens of the raw picture. The rectification and projection are ignored."""
    root = read_document(path)
    width = root["image_width"].whole_number(4, MAX_SIDE_PX)
    height = root["image_height"].whole_number(4, MAX_SIDE_PX)
    if width * height > MAX_PIXELS:
        raise root["image_width"].error(f"the picture has over {MAX_PIXELS:,} pixels. Use fewer.")
    matrix = root["camera_matrix"]["data"]
    intrinsics = np.reshape(matrix.numbers(9, -1e6, 1e6), (3, 3))
    (fx, skew, _), (zero, fy, _), last = intrinsics
    if min(fx, fy) < 1 or skew or zero or last.tolist() != [0, 0, 1]:
        raise matrix.error(
            "camera_matrix is not [fx, 0, cx, 0, fy, cy, 0, 0, 1]. Calibrate the camera."
        )
    return Lens((width, height), intrinsics, _distortion(root))


def _distortion(root: DocumentNode) -> tuple[float, ...]:
    """Returns as many coefficients as the model has. Drivers add or leave out zeros at the end."""
    node = root.get("distortion_coefficients")
    if node and not node.is_list and node.content:
        node = node["data"]
    given = [item.number() for item in node or ()]
    if node and (node.text or (len(given) < 4 and any(given))):
        raise node.error("distortion_coefficients is too short. Give a list of four or more.")
    used = len(np.trim_zeros(given, "b"))
    name = root.text_at("distortion_model").lower()
    name = name or ("rational_polynomial" if used > 5 else "plumb_bob")
    if name not in _COEFFICIENTS:
        problem = f"the model {name[:40]!r} is not known. Use {', '.join(_COEFFICIENTS)}."
        raise root["distortion_model"].error(problem)
    if node and used > (count := _COEFFICIENTS[name]):
        remedy = "Calibrate the camera again with that model."
        if name == "plumb_bob" and used <= 8:
            remedy = "If they are OpenCV's k4 to k6, name the model rational_polynomial."
        raise node.error(
            f"{name} has {count} coefficients, but those after them are not all 0. {remedy}"
        )
    is_fisheye = _COEFFICIENTS[name] == 4  # which bends the picture even without coefficients
    return (*given, *[0.0] * 8)[: _COEFFICIENTS[name]] if used or is_fisheye else ()
