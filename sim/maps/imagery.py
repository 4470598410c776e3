"""Pictures of the ground, of any band layout and data type, as 8-bit sRGB."""

from collections.abc import Sequence

import numpy as np
from rasterio.enums import ColorInterp, Resampling
from rasterio.windows import Window

from .georeference import Georeference
from .mosaic import Mosaic
from .overlay import Overlay, lay_over
from .tile import Tile

BARE_GROUND_SRGB = (112, 116, 82)
_RGB = (ColorInterp.red, ColorInterp.green, ColorInterp.blue)


def read_colors(tile: Tile, window: Window, step: int) -> np.ndarray:
    """A `TileReader` for red, green and blue, or for a single grey band."""
    if tile.palette is not None:
        codes = tile.read([1], window, step, average=False)[0]
        entries = np.clip(np.nan_to_num(codes), 0, len(tile.palette) - 1).astype(np.uint16)
        colors = tile.palette[:, :3].T.astype(np.float32)[:, entries]
        colors[:, np.isnan(codes) | (tile.palette[entries, 3] == 0)] = np.nan
        return colors
    if set(_RGB) <= set(tile.colors):
        bands = [tile.colors.index(color) + 1 for color in _RGB]
    else:
        bands = [1, 2, 3] if len(tile.colors) >= 3 else [1]
    colors = tile.read(bands, window, step, average=True).astype(np.float32, copy=False)
    # A no-data value of 0 or 255 is also an ordinary value of one channel.
    colors[np.isnan(colors) & ~np.isnan(colors).all(axis=0)] = tile.nodata or 0
    return colors


def white_level(tile: Tile) -> float:
    if tile.palette is not None:
        return 255.0
    return float(2**tile.bits - 1) if tile.dtype.kind in "iu" else 1.0


def load_imagery(
    patterns: Sequence[str], georeference: Georeference, bounds_m: np.ndarray
) -> Overlay:
    """The picture as uint8. Ground that it does not cover has the colour of bare ground."""
    mosaic = Mosaic(patterns)

    def read_three(tile: Tile, window: Window, step: int) -> np.ndarray:
        colors = read_colors(tile, window, step)
        return np.broadcast_to(colors, (3, *colors.shape[1:])).copy()

    overlay = lay_over(mosaic, read_three, Resampling.bilinear, georeference, bounds_m)
    colors, tile = overlay.values, mosaic.tiles[0]
    black, white = 0.0, white_level(tile)
    if tile.is_placed and white != 255 and not np.isnan(colors).all():
        # Satellite bands use a small part of their range.
        sample = colors[~np.isnan(colors)]
        black, white = np.percentile(sample[:: len(sample) // 10**6 + 1], [2, 98])
    colors -= black
    colors *= 255 / max(white - black, 1e-12)
    np.copyto(colors, np.reshape(BARE_GROUND_SRGB, (3, 1, 1)), where=np.isnan(colors))
    pixels = np.clip(colors, 0, 255, out=colors).round(out=colors).astype(np.uint8)
    return with_bare_rim(Overlay(pixels, overlay.bounds_m), bounds_m)


def with_bare_rim(overlay: Overlay, bounds_m: np.ndarray) -> Overlay:
    """Adds a pixel on the sides where the ground goes on, since edge pixels are repeated there."""
    pixel_m = (overlay.bounds_m[1] - overlay.bounds_m[0]) / overlay.values.shape[:0:-1]
    outward = np.array([[-1], [1]])
    short = (bounds_m - overlay.bounds_m) * outward > pixel_m
    (west, south), (east, north) = short.astype(int)
    bands = [
        np.pad(band, ((north, south), (west, east)), constant_values=bare)
        for band, bare in zip(overlay.values, BARE_GROUND_SRGB, strict=True)
    ]
    return Overlay(np.array(bands), overlay.bounds_m + short * outward * pixel_m)
