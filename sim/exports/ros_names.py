"""Names rigs and sensors for ROS, and finds stereo pairs."""

import re
from collections.abc import Collection, Iterable, Mapping

import numpy as np

WORLD = "map"


def ros_name(text: str) -> str:
    name = re.sub(r"[^A-Za-z0-9]+", "_", text).strip("_")
    return name if name[:1].isalpha() else f"n{name}"


def ros_names(texts: Iterable[str], taken: tuple[str, ...] = ()) -> dict[str, str]:
    """Returns a distinct ROS name for each text. Texts that are valid names keep them."""
    names: dict[str, str] = {}
    for text in sorted(texts, key=lambda text: ros_name(text) != text):
        name, number = ros_name(text), 1
        while name in taken or name in names.values():
            name = f"{ros_name(text)}_{(number := number + 1)}"
        names[text] = name
    return names


def sensor_names(rigs: Mapping[str, str], paths: Collection[str]) -> dict[str, str]:
    """Returns the frame of each "rig/sensor", which is also the start of its topics."""
    frames: dict[str, str] = {}
    for rig, name in rigs.items():
        on_rig = [path.partition("/")[2] for path in paths if path.partition("/")[0] == rig]
        names = ros_names(on_rig, taken=("base_link", "pose"))
        frames |= {f"{rig}/{sensor}": f"{name}/{short}" for sensor, short in names.items()}
    return frames


def stereo_baseline_m(
    mount: np.ndarray | None,
    intrinsics: np.ndarray,
    others: Iterable[tuple[np.ndarray | None, np.ndarray]],
) -> float:
    """Returns how far a camera is to the right of its partner in a rectified pair, or 0."""
    offsets_m = [0.0]
    for other_mount, other_intrinsics in others:
        if mount is not None and other_mount is not None:
            relative = np.linalg.inv(other_mount) @ mount
            offset_m, relative[0, 3] = float(relative[0, 3]), 0
            is_parallel = np.allclose(relative, np.eye(4), atol=1e-5)
            if is_parallel and np.allclose(other_intrinsics, intrinsics):
                offsets_m.append(offset_m)
    return max(offsets_m)
