"""The ground that a town is built on."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...backends.ground import Ground
from ...landscape.ground import StreamedGround
from ...rays import Batch, Mesh, Snapshot
from ...terrain.earthworks import Earthworks

GroundHeight = Callable[[np.ndarray], np.ndarray]  # at (N, 2) places; NaN beside the ground


@dataclass(frozen=True, eq=False)
class Site:
    height_m: GroundHeight
    bounds_m: np.ndarray  # the lowest and the highest (x, y)
    # Returns the heights after earthworks. A ground that is not ours to change has none.
    levelled: Callable[[Earthworks], GroundHeight] | None = None
    cell_m: float = 0.0

    @classmethod
    def of_mesh(cls, vertices_m: np.ndarray, triangles: np.ndarray) -> "Site":
        def ground(heights_m: np.ndarray) -> Ground:
            mesh = Mesh.of(np.column_stack([vertices_m[:, :2], heights_m]), triangles)
            one, in_place = np.ones(1, np.uint32), np.eye(4, dtype=np.float32)[None, :3]
            return Ground(Snapshot((Batch(mesh, in_place, one, one, 0 * one),)))

        natural = ground(vertices_m[:, 2])
        bounds_m = natural.bounds_m[:, :2]
        cell_m = float(np.sqrt(np.ptp(bounds_m, axis=0).prod() / len(vertices_m)))
        return cls(
            natural.height_m,
            bounds_m,
            lambda works: ground(works.heights_m(vertices_m)).height_m,
            cell_m,
        )

    @classmethod
    def of_stream(cls, ground: StreamedGround) -> "Site":
        return cls(
            ground.height_m,
            ground.bounds_m,
            lambda works: ground.levelled(works).height_m,
            ground.provider.cell_m,
        )
