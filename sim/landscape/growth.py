"""The plants of a streamed ground, tile by tile."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..maps.overlay import OVERVIEW_SIDE
from ..vegetation.probability import ProbabilityMap
from ..vegetation.scatter import check_ids, scatter
from ..vegetation.settings import VegetationLayer
from ..vegetation.species import Plants, Species
from ..vegetation.thinning import Thinning
from ..vegetation.tiles import TILE_M, Tile
from .ground import StreamedGround


@dataclass(frozen=True, eq=False)
class _Grown:
    plants: dict[int, Plants]

    @property
    def nbytes(self) -> int:
        return sum(own.nbytes for own in self.plants.values())


class Growth:
    """`species` has an entry for each model of each layer, in order."""

    def __init__(
        self,
        layers: Sequence[VegetationLayer],
        species: Sequence[Species],
        ground: StreamedGround,
        thinning: Thinning,
        seed: int,
    ) -> None:
        check_ids(layers, ground.bounds_m)
        self.species = species
        self._layers, self._ground, self._thinning = layers, ground, thinning
        self._seed, self._store = seed, ground.store
        self._maps = [
            ProbabilityMap(
                layer,
                thinning.georeference,
                ground.bounds_m,
                partial(ground.provider.probabilities, layer.name),
            )
            for layer in layers
        ]

    def check(self) -> None:
        """Raises and warns of what an overview of the maps shows, and tries one tile."""
        for probability in self._maps:
            probability.whole(OVERVIEW_SIDE)
        self._thinning.check()
        self.plants((0, 0), tuple(range(len(self.species))))

    def plants(self, tile: Tile, models: tuple[int, ...]) -> dict[int, Plants]:
        return self._store.get(("plants", tile, models), partial(self._grow, tile, models)).plants

    def _grow(self, tile: Tile, models: tuple[int, ...]) -> _Grown:
        bounds_m = TILE_M * (np.array(tile) + np.array([[0], [1]]))
        maps = [probability.part(bounds_m) for probability in self._maps]
        height_m = self._ground.soil_height_m
        stands = scatter(self._layers, maps, bounds_m, height_m, self._seed)
        return _Grown({n: self._thinning(stands[n], self.species[n], bounds_m) for n in models})
