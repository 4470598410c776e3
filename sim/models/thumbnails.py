"""Renders quick pictures of a model with its textures, without Blender."""

import math
import warnings
from functools import lru_cache
from pathlib import Path

import numpy as np
import rasterio
from rasterio.errors import NotGeoreferencedWarning, RasterioError

from ..base.kernels import no_alloc_kernel
from ..geometry.colors import linear_to_srgb, srgb_to_linear
from ..geometry.poses import SENSOR_FROM_OPTICAL, pose, transform_points
from ..mesh.textured import TexturedMesh, area_vectors, normalised
from .nodes import Material, Node, Texture

_BACKGROUND = (0.035, 0.04, 0.05)
_TEXTURE_SIDE = 1024
_DRIVERS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".tif": "GTiff", ".bmp": "BMP"}
_VIEW_FROM_WORLD = (pose((0, 0, 0), (0, 22, 145)) @ SENSOR_FROM_OPTICAL)[:3, :3].T
_TO_LIGHT = normalised(np.array([-0.35, -0.6, -0.7]))


def render_thumbnail(model: Node, bounds: np.ndarray, side_px: int) -> np.ndarray:
    """Returns (side, side, 3) uint8 pixels in parallel projection, framed on the bounds."""
    side, view = 2 * side_px, np.eye(4)
    reach = (np.abs(_VIEW_FROM_WORLD) @ np.ptp(bounds, axis=0))[:2].max() or 1
    view[:3, :3] = _VIEW_FROM_WORLD * 0.98 * side / reach
    view[:3, 3] = side / 2 - view[:3, :3] @ bounds.mean(axis=0)
    depths, values = np.full((side, side), np.inf), np.zeros((side, side, 8))
    for shape, node, matrix in model.placed_shapes():
        for slot, material in enumerate(node.materials or [None]):
            part = shape.mesh.take(shape.mesh.slots == slot)
            corners, attributes, texels = _surface(part, material or Material(), view @ matrix)
            _draw(corners, attributes, texels, depths, values)
    light = 0.25 + 0.85 * np.abs(normalised(values[..., 2:5]) @ _TO_LIGHT)
    colors = np.where(depths[..., None] < np.inf, values[..., 5:] * light[..., None], _BACKGROUND)
    colors = colors.reshape(side_px, 2, side_px, 2, 3).mean(axis=(1, 3))
    return (255 * linear_to_srgb(colors)).round().astype(np.uint8)


def _surface(mesh: TexturedMesh, material: Material, matrix: np.ndarray) -> tuple[np.ndarray, ...]:
    """Returns the corners in the picture, their u, v, normal and colour, and (H, W, 4) texels."""
    corners = transform_points(matrix, mesh.corners.reshape(-1, 3)).astype(float).reshape(-1, 3, 3)
    values, uvs = np.zeros((len(corners), 3, 8)), mesh.of_kind("uv")
    texels, texture = np.ones((1, 1, 4), "f4"), material.texture
    values[..., 2:5], values[..., 5:] = normalised(area_vectors(corners))[:, None], material.color
    for normals in mesh.of_kind("normal")[:1]:
        values[..., 2:5] = normalised(normals.values[..., :3] @ np.linalg.pinv(matrix[:3, :3]))
    for colors in mesh.of_kind("color")[:1]:
        values[..., 5:] = colors.values[..., :3]
    if uvs and texture and (found := _texels(texture, bool(material.cutout))) is not None:
        values[..., :2] = uvs[min(texture.uv_set, len(uvs) - 1)].values[..., :2]
        values[..., 5:], texels = 1, found
    return corners, values, texels


@lru_cache(16)
def _texels(texture: Texture, is_cut_out: bool) -> np.ndarray | None:
    try:
        bands = _read_picture(texture.path)
    except (RasterioError, OSError, KeyError):
        return None
    texels = np.ones((*bands.shape[1:], 4), np.float32)
    texels[..., :3] = srgb_to_linear(bands[: 3 if len(bands) > 2 else 1].transpose(1, 2, 0))
    if is_cut_out and len(bands) in (2, 4):
        texels[..., 3] = bands[-1]
    return texels


def _read_picture(path: Path) -> np.ndarray:
    """Returns (bands, H, W) values from 0 to 1. Naming the driver stops GDAL following URLs."""
    ignoring = warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning)
    with ignoring, rasterio.open(path, driver=_DRIVERS[path.suffix.lower()]) as file:
        bands = file.read(out_shape=tuple(np.minimum(file.shape, _TEXTURE_SIDE)))
        if file.colorinterp[0].name == "palette":
            palette = np.array(list(file.colormap(1).values()), np.uint8)
            bands = palette.take(bands[0], axis=0, mode="clip").transpose(2, 0, 1)
    return np.asarray(bands / (np.iinfo(bands.dtype).max if bands.dtype.kind in "iu" else 1))


@no_alloc_kernel
def _draw(
    corners: np.ndarray, values: np.ndarray, texels: np.ndarray, depths: np.ndarray, out: np.ndarray
) -> None:
    """Rasterises triangles into `out`, with `depths` as the z-buffer."""
    last, (height, width, _) = len(depths) - 1.0, texels.shape
    for triangle in range(len(corners)):
        a, b, c = corners[triangle, 0], corners[triangle, 1], corners[triangle, 2]
        area = (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])
        attrs = values[triangle]
        left, right = max(min(a[0], b[0], c[0]), 0.0), min(max(a[0], b[0], c[0]), last)
        top, bottom = max(min(a[1], b[1], c[1]), 0.0), min(max(a[1], b[1], c[1]), last)
        for y in range(math.ceil(top), math.floor(bottom) + 1 if area else 0):
            for x in range(math.ceil(left), math.floor(right) + 1):
                q = ((x - a[0]) * (c[1] - a[1]) - (y - a[1]) * (c[0] - a[0])) / area
                r = ((b[0] - a[0]) * (y - a[1]) - (b[1] - a[1]) * (x - a[0])) / area
                p = 1 - q - r
                depth = p * a[2] + q * b[2] + r * c[2]
                if min(p, q, r) < -1e-9 or not depth < depths[y, x]:
                    continue
                u = p * attrs[0, 0] + q * attrs[1, 0] + r * attrs[2, 0]
                v = p * attrs[0, 1] + q * attrs[1, 1] + r * attrs[2, 1]
                texel = texels[math.floor(-v * height) % height, math.floor(u * width) % width]
                if texel[3] > 0.5:
                    depths[y, x] = depth
                    for k in range(2, 8):
                        out[y, x, k] = p * attrs[0, k] + q * attrs[1, k] + r * attrs[2, k]
                        out[y, x, k] *= texel[k - 5] if k >= 5 else 1.0
