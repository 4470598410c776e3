"""A scene at one instant as NumPy arrays, with its instancing kept.

Nothing here changes once it is made. What stays the same from one snapshot to the next is the same
Python object, which tells a back end what it need not build again.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from ..geometry.bounds import bounds_of
from .cutouts import Cutouts

LUMINANCE = np.array([0.2126, 0.7152, 0.0722])  # the weights of linear red, green and blue
_MAX_TRANSFORM_ENTRY = 1e15  # Embree drops what reaches 1.8e18


@dataclass(frozen=True, eq=False)
class Mesh:
    """Triangles in their object's frame, which any number of instances may share.

    Attributes:
        vertices_m: (V, 3) float32 positions.
        triangles: (T, 3) uint32 indices into the vertices.
        material_slots: (T,) uint16, the material slot of each triangle.
        cutouts: The alpha masks whose transparent parts let rays pass, or None for a solid mesh.
    """

    vertices_m: np.ndarray
    triangles: np.ndarray
    material_slots: np.ndarray
    cutouts: Cutouts | None = None

    @classmethod
    def of(
        cls, vertices_m: np.ndarray, triangles: np.ndarray, material_slots: np.ndarray | None = None
    ) -> "Mesh":
        """Makes a mesh from arrays of any numeric type.

        Args:
            vertices_m: The positions, in any shape that can be reshaped to (V, 3).
            triangles: The vertex indices, in any shape that can be reshaped to (T, 3).
            material_slots: The slot of each triangle. By default, all are 0.

        Returns:
            A mesh without cut-outs.
        """
        slots = np.zeros(np.size(triangles) // 3) if material_slots is None else material_slots
        return cls(
            np.ascontiguousarray(vertices_m, np.float32).reshape(-1, 3),
            np.ascontiguousarray(triangles, np.uint32).reshape(-1, 3),
            np.ascontiguousarray(slots, np.uint16),
        )

    def copied_to(self, transforms: np.ndarray) -> "Mesh":
        """Merges transformed copies of this mesh into one mesh.

        Args:
            transforms: (N, 3, 4) or (N, 4, 4) matrices, one per copy.

        Returns:
            A mesh with N times as many triangles.
        """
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
    """What rays need to know of a Blender material.

    Attributes:
        name: The material's name in Blender.
        color: Its base colour, as linear red, green and blue. The default is Blender's.
        own_reflectance: The reflectance that the user has set for lidars, or None.
    """

    name: str = ""
    color: tuple[float, float, float] = (0.8, 0.8, 0.8)
    own_reflectance: float | None = None

    @property
    def reflectance(self) -> float:
        """The reflectance for lidars: `own_reflectance`, or else the colour's luminance."""
        if self.own_reflectance is not None:
            return self.own_reflectance
        return float(np.clip(np.dot(self.color, LUMINANCE), 0, 1))


@dataclass(frozen=True, eq=False)
class Batch:
    """Instances of one mesh that share their materials and classes.

    Attributes:
        mesh: The mesh that is instanced.
        world_from_mesh: (N, 3, 4) float32, the transform of each instance.
        instance_ids: (N,) uint32, the id of each instance.
        slot_classes: (S,) uint32, the class id of each material slot.
        slot_materials: (S,) uint32, each slot's index into `Snapshot.materials`.
        animated: Whether the batch is expected to change with time. Back ends keep such batches
            apart, so that motion does not rebuild the rest of the scene.
        source: The name of the Blender object that holds the mesh, by which renderers know it.
    """

    mesh: Mesh
    world_from_mesh: np.ndarray
    instance_ids: np.ndarray
    slot_classes: np.ndarray = field(default_factory=lambda: np.zeros(1, np.uint32))
    slot_materials: np.ndarray = field(default_factory=lambda: np.zeros(1, np.uint32))
    animated: bool = False
    source: str = ""

    def usable_placements(self) -> tuple[np.ndarray, np.ndarray]:
        """Leaves out the instances whose transform is singular, huge or not finite.

        Returns:
            The (M, 3, 4) transforms and the (M,) ids of the other instances.
        """
        transforms = np.asarray(self.world_from_mesh, np.float32)
        (a, b, c), (d, e, f), (g, h, i) = transforms[:, :, :3].transpose(1, 2, 0)
        with np.errstate(all="ignore"):
            volume = np.abs(a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g))
        usable = (volume > 1e-30) & (np.abs(transforms) < _MAX_TRANSFORM_ENTRY).all(axis=(1, 2))
        if usable.all():
            return transforms, self.instance_ids
        return transforms[usable], self.instance_ids[usable]

    def boxes_m(self) -> np.ndarray:
        """Computes an axis-aligned box around each of the `usable_placements`.

        Returns:
            The (M, 2, 3) lowest and highest corners, in the world.
        """
        vertices = self.mesh.vertices_m[np.isfinite(self.mesh.vertices_m).all(axis=1)]
        low, high = bounds_of(vertices) if len(vertices) else np.zeros((2, 3))
        placed = self.usable_placements()[0]
        centres = placed[:, :, :3] @ ((low + high) / 2) + placed[:, :, 3]
        reach = np.abs(placed[:, :, :3]) @ ((high - low) / 2)
        return np.stack([centres - reach, centres + reach], axis=1)


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A scene at one instant as NumPy arrays, which a back end traces without Blender.

    Attributes:
        batches: The meshes and their instances.
        materials: The materials that `Batch.slot_materials` and `Hits.material` refer to.
        animated: Whether the scene may be different at another time.
        viewer: The name of the viewer whose part of a streamed landscape it holds, or "". Back ends
            keep the latest snapshot of each viewer loaded.
    """

    batches: tuple[Batch, ...] = ()
    materials: tuple[Material, ...] = (Material(),)
    animated: bool = False
    viewer: str = ""

    @property
    def meshes(self) -> tuple[Mesh, ...]:
        """The distinct meshes of the batches, in the order of their first use."""
        return tuple(dict.fromkeys(batch.mesh for batch in self.batches))

    def bounds_m(self) -> np.ndarray:
        """Computes an axis-aligned box around the whole scene.

        Returns:
            The (2, 3) lowest and highest corner, or zeros for an empty scene.
        """
        boxes = [batch.boxes_m() for batch in self.batches if len(batch.mesh.triangles)]
        corners = np.concatenate([np.zeros((0, 2, 3)), *boxes])
        return bounds_of(corners) if len(corners) else np.zeros((2, 3))
