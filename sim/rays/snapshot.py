"""A scene at one instant as NumPy arrays, with its instancing kept.

Nothing here changes once made. What stays the same from one snapshot to the next is the same
Python object, and that is how a back end knows what it need not build again.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from .cutouts import Cutouts

LUMINANCE = np.array([0.2126, 0.7152, 0.0722])  # the weights of linear red, green and blue
_LARGEST_TRANSFORM_ENTRY = 1e15  # Embree drops what reaches 1.8e18


@dataclass(frozen=True, eq=False)
class Mesh:
    vertices_m: np.ndarray  # (V, 3) float32
    triangles: np.ndarray  # (T, 3) uint32
    material_slots: np.ndarray  # (T,) uint16
    cutouts: Cutouts | None = None

    @classmethod
    def of(
        cls, vertices_m: np.ndarray, triangles: np.ndarray, material_slots: np.ndarray | None = None
    ) -> "Mesh":
        """A mesh from arrays of any numeric type."""
        slots = np.zeros(np.size(triangles) // 3) if material_slots is None else material_slots
        return cls(
            np.ascontiguousarray(vertices_m, np.float32).reshape(-1, 3),
            np.ascontiguousarray(triangles, np.uint32).reshape(-1, 3),
            np.ascontiguousarray(slots, np.uint16),
        )

    def copied_to(self, transforms: np.ndarray) -> "Mesh":
        """One mesh that holds a copy of this one at each of the (N, 3 or 4, 4) transforms."""
        vertices_m = self.vertices_m @ transforms[:, :3, :3].transpose(0, 2, 1)
        vertices_m += transforms[:, None, :3, 3]
        first_vertex = np.arange(len(transforms), dtype=np.uint32) * len(self.vertices_m)
        triangles = self.triangles + first_vertex[:, None, None]
        mesh = Mesh.of(vertices_m, triangles, np.tile(self.material_slots, len(transforms)))
        if self.cutouts is None:
            return mesh
        records = np.tile(self.cutouts.records, (len(transforms), 1))
        return replace(mesh, cutouts=Cutouts(records, self.cutouts.masks))


@dataclass(frozen=True)
class Material:
    name: str = ""
    color: tuple[float, float, float] = (0.8, 0.8, 0.8)  # linear; the default is Blender's
    own_reflectance: float | None = None

    @property
    def reflectance(self) -> float:
        """At a lidar's wavelength. Without its own, the colour's luminance stands in."""
        if self.own_reflectance is not None:
            return self.own_reflectance
        return float(np.clip(np.dot(self.color, LUMINANCE), 0, 1))


def _one_slot() -> np.ndarray:
    return np.zeros(1, np.uint32)


@dataclass(frozen=True, eq=False)
class Batch:
    """Placements of one mesh that share their materials and classes."""

    mesh: Mesh
    world_from_mesh: np.ndarray  # (N, 3, 4) float32
    instance_ids: np.ndarray  # (N,) uint32
    slot_classes: np.ndarray = field(default_factory=_one_slot)  # (S,) uint32 class ids
    slot_materials: np.ndarray = field(default_factory=_one_slot)  # (S,) into Snapshot.materials
    animated: bool = False  # expected to change with time, so back ends keep it apart
    source: str = ""  # the name of the object that holds the mesh, by which renderers know it

    def usable_placements(self) -> tuple[np.ndarray, np.ndarray]:
        """The transforms and ids of the instances whose transform can be inverted."""
        transforms = np.asarray(self.world_from_mesh, np.float32)
        (a, b, c), (d, e, f), (g, h, i) = transforms[:, :, :3].transpose(1, 2, 0)
        with np.errstate(all="ignore"):
            volume = np.abs(a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g))
        usable = (volume > 1e-30) & (np.abs(transforms) < _LARGEST_TRANSFORM_ENTRY).all(axis=(1, 2))
        if usable.all():
            return transforms, self.instance_ids
        return transforms[usable], self.instance_ids[usable]

    def boxes_m(self) -> np.ndarray:
        """The (N, 2, 3) lowest and highest corners of boxes around the usable placements."""
        vertices = self.mesh.vertices_m[np.isfinite(self.mesh.vertices_m).all(axis=1)]
        low, high = np.zeros((2, 3))
        if len(vertices):
            low, high = vertices.min(axis=0).astype(np.float64), vertices.max(axis=0)
        placed = self.usable_placements()[0]
        centres = placed[:, :, :3] @ ((low + high) / 2) + placed[:, :, 3]
        reach = np.abs(placed[:, :, :3]) @ ((high - low) / 2)
        return np.stack([centres - reach, centres + reach], axis=1)


@dataclass(frozen=True, eq=False)
class Snapshot:
    batches: tuple[Batch, ...] = ()
    materials: tuple[Material, ...] = (Material(),)
    animated: bool = False  # whether the scene may be different at another time
    viewer: str = ""  # whose view of a landscape it holds; back ends keep the latest of each

    @property
    def meshes(self) -> tuple[Mesh, ...]:
        return tuple(dict.fromkeys(batch.mesh for batch in self.batches))

    def bounds_m(self) -> np.ndarray:
        """The lowest and highest corner of a box around everything; zeros for an empty scene."""
        boxes = [batch.boxes_m() for batch in self.batches if len(batch.mesh.triangles)]
        corners = np.concatenate([np.zeros((0, 2, 3)), *boxes])
        if not len(corners):
            return np.zeros((2, 3))
        return np.array([corners[:, 0].min(axis=0), corners[:, 1].max(axis=0)])
