"""A snapshot as an .npz file, so that a machine without Blender can trace it."""

import json
from collections.abc import Mapping
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from ..base.errors import InputError
from ..base.files import StrPath, check_output_file, whole_file
from ..formats.archives import NPZ_DAMAGE
from .cutouts import RECORD_WORDS, Cutouts
from .snapshot import Batch, Material, Mesh, Snapshot
from .spectra import SURFACES

FORMAT, FORMAT_VERSION = "sensorscape-snapshot", 1
_MESH_ARRAYS = ("vertices_m", "triangles", "material_slots")
_LABEL_ARRAYS = ("instance_ids", "slot_classes", "slot_materials")


def save_snapshot(snapshot: Snapshot, path: StrPath) -> None:
    """Writes a snapshot to a file, so that a machine without Blender can trace it.

    Meshes, instances, labels and materials are stored. `animated`, `source` and `viewer` are not.

    Args:
        snapshot: The snapshot to store.
        path: The file to write, which must end in .npz. An existing file is replaced.

    Raises:
        InputError: The path has another suffix, or is a folder.
        OutputError: The file cannot be written.
    """
    check_output_file(Path(path), (".npz",))
    number_of = {mesh: number for number, mesh in enumerate(snapshot.meshes)}
    index = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "materials": [[material.name, material.color] for material in snapshot.materials],
        "reflectances": [material.own_reflectance for material in snapshot.materials],
        "surfaces": [material.surface for material in snapshot.materials],
        "batches": [number_of[batch.mesh] for batch in snapshot.batches],
    }
    arrays = {"index": np.array(json.dumps(index))}
    for mesh, number in number_of.items():
        members = {name: getattr(mesh, name) for name in _MESH_ARRAYS}
        members |= vars(mesh.cutouts) if mesh.cutouts else {}
        arrays |= {f"mesh{number}_{name}": array for name, array in members.items()}
    for number, batch in enumerate(snapshot.batches):
        names = ("world_from_mesh", *_LABEL_ARRAYS)
        arrays |= {f"batch{number}_{name}": getattr(batch, name) for name in names}
    with whole_file(Path(path)) as stream:
        np.savez_compressed(stream, **arrays)  # type: ignore[arg-type]


def load_snapshot(path: StrPath) -> Snapshot:
    """Reads a snapshot that `save_snapshot` wrote.

    Args:
        path: The .npz file.

    Returns:
        The snapshot, which a back end from `open_backend` can load.

    Raises:
        InputError: The file cannot be read, is damaged, or has another format or version.
    """
    try:
        with Path(path).open("rb") as stream:
            arrays = np.load(stream, allow_pickle=False)
            index = json.loads(str(arrays["index"]))
            if (index["format"], index["format_version"]) != (FORMAT, FORMAT_VERSION):
                raise InputError(f"{path}: has another format or version. Upgrade Sensorscape.")
            meshes = {number: _mesh(arrays, f"mesh{number}_") for number in set(index["batches"])}
            materials = _materials(index)
            batches = tuple(
                _batch(arrays, f"batch{number}_", meshes[mesh], len(materials))
                for number, mesh in enumerate(index["batches"])
            )
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error
    except NPZ_DAMAGE as error:
        raise InputError(f"{path}: is damaged, or is not a snapshot. Save it again.") from error
    return Snapshot(batches, materials)


def _materials(index: dict[str, Any]) -> tuple[Material, ...]:
    if not set(surfaces := index.get("surfaces", ())) <= {"", *SURFACES}:
        raise ValueError("A material's surface is not known.")
    rows = zip_longest(index["materials"], index.get("reflectances", ()), surfaces)
    return tuple(
        Material(name, tuple(color), reflectance, surface or "")
        for (name, color), reflectance, surface in rows
    )


def _mesh(arrays: Mapping[str, np.ndarray], prefix: str) -> Mesh:
    plain = Mesh.of(*(arrays[prefix + name] for name in _MESH_ARRAYS))
    count, cutouts = len(plain.triangles), None
    if prefix + "records" in arrays:
        records = arrays[prefix + "records"].astype(np.uint32).reshape(count, RECORD_WORDS)
        cutouts = Cutouts(records, arrays[prefix + "masks"].astype(np.uint32).ravel())
    # The kernels check no index, so a damaged file must be caught here.
    in_range = (plain.triangles < len(plain.vertices_m)).all()
    masks_fit = not cutouts or cutouts.masks_fit()
    if not (in_range and masks_fit and plain.material_slots.shape == (count,)):
        raise ValueError("A mesh's arrays do not fit together.")
    return replace(plain, cutouts=cutouts)


def _batch(arrays: Mapping[str, np.ndarray], prefix: str, mesh: Mesh, material_count: int) -> Batch:
    ids, classes, materials = (arrays[prefix + n].astype(np.uint32).ravel() for n in _LABEL_ARRAYS)
    transforms = arrays[prefix + "world_from_mesh"].astype(np.float32).reshape(len(ids), 3, 4)
    if len(classes) != len(materials) or materials.max() >= material_count:
        raise ValueError("A batch's slots do not fit its materials.")
    return Batch(mesh, transforms, ids, classes, materials)
