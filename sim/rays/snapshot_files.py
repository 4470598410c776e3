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
from .cutouts import RECORD_WORDS, Cutouts, masks_fit
from .snapshot import Batch, Material, Mesh, Snapshot
from .spectra import SURFACES
from .textures import GroundPicture, Texture

FORMAT, FORMAT_VERSION = "sensorscape-snapshot", 1
_MESH_ARRAYS = ("vertices_m", "triangles", "material_slots")
_LABEL_ARRAYS = ("instance_ids", "slot_classes", "slot_materials")


def save_snapshot(snapshot: Snapshot, path: StrPath) -> None:
    """Writes a snapshot to a file, so that a machine without Blender can trace it.

    Meshes, instances, labels and materials are stored, with any textures that the snapshot has.
    `animated`, `source` and `viewer` are not.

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
        members |= {} if mesh.uvs is None else {"uvs": mesh.uvs}
        arrays |= {f"mesh{number}_{name}": array for name, array in members.items()}
    for number, batch in enumerate(snapshot.batches):
        names = ("world_from_mesh", *_LABEL_ARRAYS)
        arrays |= {f"batch{number}_{name}": getattr(batch, name) for name in names}
    for number, material in enumerate(snapshot.materials):
        members = dict(vars(material.texture)) if material.texture else {}
        for place, picture in enumerate(material.imagery):
            members |= {f"{name}{place}": array for name, array in vars(picture).items()}
        arrays |= {f"material{number}_{name}": array for name, array in members.items()}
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
            materials = _materials(arrays, index)
            batches = tuple(
                _batch(arrays, f"batch{number}_", meshes[mesh], len(materials))
                for number, mesh in enumerate(index["batches"])
            )
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error
    except NPZ_DAMAGE as error:
        raise InputError(f"{path}: is damaged, or is not a snapshot. Save it again.") from error
    return Snapshot(batches, materials)


def _materials(arrays: Mapping[str, np.ndarray], index: dict[str, Any]) -> tuple[Material, ...]:
    if not set(surfaces := index.get("surfaces", ())) <= {"", *SURFACES}:
        raise ValueError("A material's surface is not known.")
    rows = zip_longest(index["materials"], index.get("reflectances", ()), surfaces)
    return tuple(
        Material(name, tuple(color), reflectance, surface or "", *_pictures(arrays, number))
        for number, ((name, color), reflectance, surface) in enumerate(rows)
    )


def _pictures(
    arrays: Mapping[str, np.ndarray], number: int
) -> tuple[Texture | None, tuple[GroundPicture, ...]]:
    """Returns a material's texture and imagery."""
    prefix, texture, imagery = f"material{number}_", None, list[GroundPicture]()
    if prefix + "words" in arrays:
        words = arrays[prefix + "words"].astype(np.uint32).ravel()
        mapping = tuple(arrays[prefix + "mapping"].astype(float).reshape(6).tolist())
        texture = Texture(words, float(arrays[prefix + "mean"]), mapping)
        if not masks_fit(words, np.zeros(1)):
            raise ValueError("A texture is cut short.")
    while f"{prefix}colors{len(imagery)}" in arrays:
        colors = np.ascontiguousarray(arrays[f"{prefix}colors{len(imagery)}"], np.uint8)
        bounds_m = arrays[f"{prefix}bounds_m{len(imagery)}"].astype(float).reshape(2, 2)
        has_area = np.isfinite(bounds_m).all() and (bounds_m[0] < bounds_m[1]).all()
        if not (colors.ndim == len(colors) == 3 and colors.size and has_area):
            raise ValueError("A picture of the ground has the wrong shape.")
        imagery.append(GroundPicture(colors, bounds_m))
    return texture, tuple(imagery)


def _mesh(arrays: Mapping[str, np.ndarray], prefix: str) -> Mesh:
    plain = Mesh.of(*(arrays[prefix + name] for name in _MESH_ARRAYS))
    count, cutouts, uvs = len(plain.triangles), None, None
    if prefix + "uvs" in arrays:
        uvs = np.ascontiguousarray(arrays[prefix + "uvs"], np.float32).reshape(count, 3, 2)
    if prefix + "records" in arrays:
        records = arrays[prefix + "records"].astype(np.uint32).reshape(count, RECORD_WORDS)
        cutouts = Cutouts(records, arrays[prefix + "masks"].astype(np.uint32).ravel())
    # The kernels check no index, so a damaged file must be caught here.
    in_range = (plain.triangles < len(plain.vertices_m)).all()
    are_masks_whole = not cutouts or cutouts.masks_fit()
    if not (in_range and are_masks_whole and plain.material_slots.shape == (count,)):
        raise ValueError("A mesh's arrays do not fit together.")
    return replace(plain, cutouts=cutouts, uvs=uvs)


def _batch(arrays: Mapping[str, np.ndarray], prefix: str, mesh: Mesh, material_count: int) -> Batch:
    ids, classes, materials = (arrays[prefix + n].astype(np.uint32).ravel() for n in _LABEL_ARRAYS)
    transforms = arrays[prefix + "world_from_mesh"].astype(np.float32).reshape(len(ids), 3, 4)
    if len(classes) != len(materials) or materials.max() >= material_count:
        raise ValueError("A batch's slots do not fit its materials.")
    return Batch(mesh, transforms, ids, classes, materials)
