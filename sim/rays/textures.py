"""Pictures that vary a material's reflectance from place to place."""

from dataclasses import dataclass

import numpy as np

from ..geometry.colors import linear_to_srgb
from .cutouts import AlphaMask


@dataclass(frozen=True, eq=False)
class Texture:
    """The luminance of an image, which a mesh's `uvs` place on it."""

    words: np.ndarray  # sRGB levels of 8 bits, packed as an `AlphaMask` is
    mean: float  # the linear luminance of its opaque parts
    mapping: tuple[float, ...] = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0)  # 2×3, from `uvs` to the image

    @classmethod
    def of(
        cls,
        luminance: np.ndarray,
        extension: str = "repeat",
        nearest: bool = False,
        alpha: np.ndarray | None = None,
    ) -> "Texture":
        """Packs (H, W) linear luminances from 0 to 1, with row 0 at v = 0."""
        levels = np.rint(255 * linear_to_srgb(luminance)).astype(np.uint8)
        weights = alpha if alpha is not None and alpha.any() else None
        words = AlphaMask(levels, extension=extension, nearest=nearest).words()
        return cls(words, float(np.average(luminance, weights=weights)))


@dataclass(frozen=True, eq=False)
class GroundPicture:
    """A picture of the ground from above, which needs no `uvs`."""

    colors: np.ndarray  # (3, H, W) contiguous uint8 sRGB, with row 0 in the north
    bounds_m: np.ndarray  # the lowest and the highest (x, y) of its outer edge, in the scene
