"""8-bit RGB pictures to and from PNG."""

import warnings

import numpy as np
from rasterio.errors import NotGeoreferencedWarning
from rasterio.io import MemoryFile


def encode_png(pixels: np.ndarray) -> bytes:
    height, width, _ = pixels.shape
    with warnings.catch_warnings(), MemoryFile(ext=".png") as memory:
        warnings.simplefilter("ignore", NotGeoreferencedWarning)
        with memory.open(driver="PNG", width=width, height=height, count=3, dtype="uint8") as png:
            png.write(pixels.transpose(2, 0, 1))
        return bytes(memory.read())


def decode_png(data: bytes) -> np.ndarray:
    """The (H, W, 3) pixels. Raises `OSError` or `ValueError` if the file is damaged."""
    if not data.startswith(b"\x89PNG"):
        raise ValueError("not a PNG file")
    with warnings.catch_warnings(), MemoryFile(data) as memory:
        warnings.simplefilter("ignore", NotGeoreferencedWarning)
        with memory.open(driver="PNG") as png:
            if png.count < 3:
                raise ValueError("not an RGB picture")
            return np.ascontiguousarray(png.read([1, 2, 3]).transpose(1, 2, 0))
