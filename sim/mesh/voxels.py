"""Triangles as cells, and the cells that can be reached between them. Arrays are [z, y, x]."""

import numpy as np

from ..base.kernels import kernel

# A face that lies exactly between two cells marks only the one behind it.
_SHIFT, _HALF = 2e-4, 0.5 - 1e-5


def touched_cells(corners: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """For (T, 3, 3) corners, measured in cells. Those beyond the last cells count as on them."""
    normals = np.cross(corners[:, 1:2] - corners[:, :1], corners[:, 2:] - corners[:, :1])
    corners = corners - _SHIFT * normals / (np.abs(normals).max(axis=2, keepdims=True) + 1e-300)
    corners = np.clip(corners, _SHIFT, np.array(shape[::-1]) - _SHIFT)
    touched = np.zeros(shape, bool)
    for some in np.array_split(corners, len(corners) // 50_000 + 1):
        # A triangle and a cube overlap unless they are apart along one of these ten axes.
        edges = np.roll(some, 1, axis=1) - some
        across = np.cross(edges[:, :, None], np.eye(3)).reshape(-1, 9, 3)
        axes = np.concatenate([np.cross(edges[:, :1], edges[:, 1:2]), across], axis=1)
        shadows, margin = axes @ some.transpose(0, 2, 1), _HALF * np.abs(axes).sum(axis=2)
        bounds = shadows.min(axis=2) - margin, shadows.max(axis=2) + margin
        _mark(some.min(axis=1).astype(int), some.max(axis=1).astype(int), axes, *bounds, touched)
    return touched


@kernel
def _mark(
    first: np.ndarray,
    last: np.ndarray,
    axes: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    touched: np.ndarray,
) -> None:
    for t in range(len(axes)):
        for k in range(first[t, 2], last[t, 2] + 1):
            for j in range(first[t, 1], last[t, 1] + 1):
                for i in range(first[t, 0], last[t, 0] + 1):
                    for a in range(axes.shape[1]):
                        at = axes[t, a, 0] * (i + 0.5) + axes[t, a, 1] * (j + 0.5)
                        if not low[t, a] <= at + axes[t, a, 2] * (k + 0.5) <= high[t, a]:
                            break
                    else:
                        touched[k, j, i] = True


def reachable(is_free: np.ndarray, start: tuple[int, ...]) -> np.ndarray:
    """The free cells that are joined to one, by faces."""
    unseen = np.pad(is_free, 1)
    steps = np.concatenate([unseen.strides, np.negative(unseen.strides)])
    front = np.array([np.ravel_multi_index(tuple(np.add(start, 1)), unseen.shape)])
    while len(front := np.unique(front[unseen.flat[front]])):
        unseen.flat[front] = False
        front = (front[:, None] + steps).ravel()
    return np.asarray(is_free & ~unseen[1:-1, 1:-1, 1:-1])
