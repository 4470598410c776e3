"""Alpha masks, whose transparent parts let rays pass, packed as Embree and the GPU read them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

EXTENSIONS = ("repeat", "extend", "clip", "mirror")
REPEAT, EXTEND, CLIP, MIRROR = range(4)
SOLID = 0xFFFFFFFF  # in place of a mask's start
# A triangle's record is its three (u, v) as float32, where its mask starts, and a spare word.
MASK_START, RECORD_WORDS = 6, 8
# A mask is this header, followed by its texels as bytes.
WIDTH, HEIGHT, EXTENSION, NEAREST, LOWEST, HIGHEST, HEADER_WORDS = range(7)


@dataclass(frozen=True, eq=False)
class AlphaMask:
    """One channel of a texture, and the range of its values that stops a ray."""

    texels: np.ndarray  # (H, W) uint8, with row 0 at v = 0
    solid_levels: tuple[float, float] = (127.5, 255)  # the lowest and highest that stop a ray
    extension: str = "repeat"
    nearest: bool = False  # or else bilinear

    def words(self) -> np.ndarray:
        """Returns the header and the texels, packed as uint32."""
        height, width = self.texels.shape
        extension = EXTENSIONS.index(self.extension)
        header = np.array([width, height, extension, self.nearest], np.uint32)
        levels = np.array(self.solid_levels, np.float32) + np.array([-1e-3, 1e-3], np.float32)
        texels = np.pad(self.texels.astype(np.uint8).ravel(), (0, -self.texels.size % 4))
        return np.concatenate([header, levels.view(np.uint32), texels.view(np.uint32)])


TRANSPARENT = AlphaMask(np.zeros((1, 1), np.uint8))


@dataclass(frozen=True, eq=False)
class Cutouts:
    """The alpha masks of a mesh, and each triangle's place on its mask."""

    records: np.ndarray  # (T, RECORD_WORDS) uint32
    masks: np.ndarray  # uint32, one mask after another

    @classmethod
    def of(cls, uvs: np.ndarray, slots: np.ndarray, masks: Sequence[AlphaMask | None]) -> "Cutouts":
        """Packs the triangles' (T, 3, 2) texture coordinates and slots, and each slot's mask."""
        packed = {mask: mask.words() for mask in masks if mask}
        starts = dict(zip(packed, np.cumsum([0, *map(len, packed.values())]), strict=False))
        start_of_slot = np.array([starts[mask] if mask else SOLID for mask in masks], np.uint32)
        records = np.zeros((len(uvs), RECORD_WORDS), np.uint32)
        finite_uvs = np.clip(np.nan_to_num(uvs), -1e4, 1e4).astype(np.float32)
        records[:, :MASK_START] = finite_uvs.reshape(-1, 6).view(np.uint32)
        records[:, MASK_START] = start_of_slot[np.minimum(slots, len(masks) - 1)]
        return cls(records, np.concatenate([np.zeros(0, np.uint32), *packed.values()]))

    def masks_fit(self) -> bool:
        """Returns whether every mask lies within `masks`, which the kernels do not check."""
        return masks_fit(self.masks, np.setdiff1d(self.records[:, MASK_START], [SOLID]))


def masks_fit(words: np.ndarray, starts: np.ndarray) -> bool:
    """Returns whether the packed masks that begin at `starts` lie within `words`."""
    starts = starts.astype(np.int64)
    if (starts + HEADER_WORDS > len(words)).any():
        return False
    texels = words[starts + WIDTH].astype(float) * words[starts + HEIGHT]
    return bool(((texels > 0) & (starts + HEADER_WORDS + texels / 4 <= len(words))).all())
