"""Land cover maps on the terrain, and the ground colours that follow from them."""

import zlib
from collections.abc import Sequence

import numpy as np

from ..base.errors import warn
from ..geometry.bounds import OUTWARD
from ..maps.georeference import Georeference
from ..maps.mosaic import Mosaic
from ..maps.overlay import MAX_SIDE, Drape, Overlay
from .imagery import Imagery, read_codes, with_bare_rim
from .legends import LEGENDS
from .settings import BARE_GROUND_SRGB, TerrainSettings

_COLOR_SIDE_PX = 2048


def warn_of_unknown(codes: np.ndarray, known: Sequence[int], name: str, consequence: str) -> None:
    """Warns of the commonest class codes in a map that are not `known`."""
    found = codes[~np.isnan(codes)]
    unknown, counts = np.unique(found[~np.isin(found, known)], return_counts=True)
    if len(unknown):
        listed = (
            f"{unknown[n]:g} ({100 * counts[n] / len(found):.2g} %)"
            for n in np.argsort(-counts)[:8]
        )
        warn(
            f"{name}: has {len(unknown):,} unknown classes in {counts.sum():,} of {len(found):,} "
            f"cells, which {consequence}: {', '.join(listed)}."
        )


class GroundColors:
    """Like `Imagery`, but coloured from land cover, by the legend that fits more of the map."""

    def __init__(
        self, patterns: Sequence[str], georeference: Georeference, bounds_m: np.ndarray, side: int
    ) -> None:
        mosaic = Mosaic(patterns)
        self._drape = Drape(mosaic, read_codes, georeference, bounds_m)
        codes = self._drape.whole(side)
        self._legend = max(
            LEGENDS.values(), key=lambda legend: np.isin(codes.values, list(legend)).sum()
        )
        consequence = "are neither NLCD's nor WorldCover's, and stay bare"
        warn_of_unknown(codes.values, list(self._legend), mosaic.name, consequence)
        self._native_m = np.ptp(bounds_m, axis=0).max() / max(mosaic.grid.width, mosaic.grid.height)
        self.whole = with_bare_rim(self._painted(codes, min(side, _COLOR_SIDE_PX)), bounds_m)

    def part(self, bounds_m: np.ndarray, side: int) -> Overlay:
        codes = self._drape.part(bounds_m + 2 * self._native_m * OUTWARD, side)
        picture = codes and self._painted(codes, side // 2).cropped(bounds_m, side)
        return with_bare_rim(picture, bounds_m)

    def _painted(self, codes: Overlay, side: int) -> Overlay:
        colors = np.empty((3, *codes.values.shape[1:]), np.float32)
        colors[:] = np.reshape(BARE_GROUND_SRGB, (3, 1, 1))
        for code, cover in self._legend.items():
            colors[:, codes.values[0] == code] = np.reshape(cover.srgb, (3, 1))
        sigma_m = max(codes.cell_m.max(), self._native_m) / 2
        soft = Overlay(colors, codes.bounds_m).blurred(sigma_m, min_side_px=side)
        random = np.random.default_rng(zlib.crc32(codes.bounds_m.round(1).tobytes()))
        grain = random.standard_normal((1, *soft.values.shape[1:]), np.float32)
        patches = Overlay(grain, soft.bounds_m).blurred(4 * soft.cell_m.max()).values
        mottled = soft.values * (1 + 0.025 * grain + 0.04 * patches / (patches.std() + 1e-9))
        return Overlay(np.clip(mottled, 0, 255).astype(np.uint8), soft.bounds_m)


def ground_picture(
    settings: TerrainSettings,
    georeference: Georeference,
    bounds_m: np.ndarray,
    side: int = MAX_SIDE,
) -> Imagery | GroundColors | None:
    """Returns the terrain's imagery, or else its land cover colours, or else None."""
    if settings.imagery:
        return Imagery(settings.imagery, georeference, bounds_m, side)
    if settings.land_cover:
        return GroundColors(settings.land_cover, georeference, bounds_m, side)
    return None
