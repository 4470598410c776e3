"""Reads a lens from a ROS camera_info file."""

from pathlib import Path

import numpy as np

from ...formats.documents import read_document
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
    name = root.text_at("distortion_model").lower() or "plumb_bob"
    if name not in _COEFFICIENTS:
        problem = f"the model {name[:40]!r} is not known. Use {', '.join(_COEFFICIENTS)}."
        raise root["distortion_model"].error(problem)
    data = root.get("distortion_coefficients", "data")
    distortion = data.numbers(_COEFFICIENTS[name]) if data and list(data) else []
    is_pinhole = not any(distortion) and len(distortion) != 4
    return Lens((width, height), intrinsics, () if is_pinhole else tuple(distortion))
