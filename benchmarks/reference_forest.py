"""The reference forest: flat ground and copies of one crown, one per 25 m² at random."""

from dataclasses import dataclass

import numpy as np

from sensorscape.sim.rays import Batch, Mesh, RayTable, Snapshot, neighbour_order

BEAMS, COLUMNS = 128, 2048
SENSOR_M = (0.0, 0.0, 8.0)
MAX_RANGE_M = 120.0


@dataclass(frozen=True)
class Forest:
    ground: Mesh
    crown: Mesh
    places_m: np.ndarray

    @classmethod
    def of(cls, trees: int, seed: int = 0) -> "Forest":
        random = np.random.default_rng(0)
        centres = random.normal((0, 0, 8), (1, 1, 2), (5000, 1, 3))
        corners = centres + random.normal(0, 0.12, (5000, 3, 3))
        half_m = np.sqrt(trees * 25) / 2
        square = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]]) * half_m
        # Uniform places, drawn from the centre outwards. So a large forest holds the small one of
        # the same seed, and the sensor's neighbours, which decide a sweep's cost, are the same.
        areas_m2 = np.cumsum(np.random.default_rng([seed, 1]).exponential(25, trees))
        reach_m = np.sqrt(areas_m2) / 2
        side, along = np.divmod(np.random.default_rng([seed, 2]).random(trees) * 4, 1)
        spots = reach_m * (1 + 1j * (2 * along - 1)) * 1j**side
        return cls(
            Mesh.of(square, np.array([[0, 1, 2], [0, 2, 3]])),
            Mesh.of(corners, np.arange(15000)),
            np.column_stack([spots.real, spots.imag, np.zeros(trees)]).astype(np.float32),
        )

    def snapshot(self) -> Snapshot:
        placements = np.tile(np.eye(4, dtype=np.float32)[:3], (len(self.places_m) + 1, 1, 1))
        placements[1:, :, 3] = self.places_m
        ids = np.arange(1, len(placements) + 1, dtype=np.uint32)
        return Snapshot(
            (
                Batch(self.ground, placements[:1], ids[:1]),
                Batch(self.crown, placements[1:], ids[1:]),
            )
        )

    def flattened(self) -> tuple[np.ndarray, np.ndarray]:
        """Returns the crowns' vertices and triangles, for a tracer without instancing."""
        vertices = (self.crown.vertices_m[None] + self.places_m[:, None]).reshape(-1, 3)
        return vertices, np.arange(len(vertices), dtype=np.uint32).reshape(-1, 3)


def sweep_rays() -> RayTable:
    azimuth, elevation = np.meshgrid(
        np.arange(COLUMNS) * 2 * np.pi / COLUMNS, np.radians(np.linspace(-22, 22, BEAMS))
    )
    level = np.cos(elevation)
    directions = np.stack([level * np.cos(azimuth), level * np.sin(azimuth), np.sin(elevation)], -1)
    return RayTable(
        directions.reshape(-1, 3).astype(np.float32), order=neighbour_order(BEAMS, COLUMNS)
    )
