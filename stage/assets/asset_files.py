"""Assets from .blend files and models, copied into the open file with their textures."""

from contextlib import closing
from pathlib import Path

import bpy
from bpy.types import Collection, Object

from ...io_collada_simplify.model_files import read_model
from ...sim.base.errors import InputError, suggest
from ...sim.base.files import content_digest
from ...sim.models.nodes import Node
from ..data.units import metres_per_unit
from ..models.importing import ModelImporter
from ..runtime.console import silenced_stdout

_SOURCE_KEY = "sensorscape_loaded_from"


def load_asset(path: Path, name: str) -> Object | Collection:
    """Returns a .blend file's collection or object of that name, or all of any other model.

    The asset stays out of the scene, and is loaded anew only if the file has changed.
    """
    if path.suffix.lower() == ".blend" and not path.is_file():
        raise InputError(f"{path}: no such file. Check the path.")
    model = None if path.suffix.lower() == ".blend" else read_model(path)
    key = f"{model.digest() if model else content_digest(path)}/{name}"
    for asset in (*bpy.data.collections, *bpy.data.objects):
        if asset.get(_SOURCE_KEY) == key:
            return asset
    images = set(bpy.data.images)
    try:
        with silenced_stdout():
            asset = _imported(model) if model else _appended(path, name)
            for image in set(bpy.data.images) - images:
                if image.source == "FILE" and not image.packed_file:
                    image.pack()
    except (OSError, RuntimeError) as error:
        cause = str(error).strip().splitlines()[-1].removeprefix("Error: ")[:200]
        raise InputError(
            f"{path}: cannot be loaded ({cause}). Check that it is whole, with its textures."
        ) from None
    asset[_SOURCE_KEY], asset.use_fake_user = key, True
    return asset


def asset_digests() -> list[str]:
    """Returns the digest and name of every asset that was loaded from a file."""
    blocks = (*bpy.data.collections, *bpy.data.objects)
    return sorted(block[_SOURCE_KEY] for block in blocks if _SOURCE_KEY in block)


def _appended(path: Path, name: str) -> Object | Collection:
    """Appends a collection, or an object with its children, which takes loading all objects."""
    with bpy.data.libraries.load(str(path)) as (available, loaded):
        names = [*available.collections, *available.objects]
        if name in available.collections:
            loaded.collections = [name]
        elif name in available.objects:
            loaded.objects = [name, *(other for other in available.objects if other != name)]
    if name not in names:
        raise InputError(f"{path}: has no collection or object '{name}'. {suggest(name, names)}")
    if loaded.collections:
        return loaded.collections[0]
    asset, *others = loaded.objects
    descendants = set(asset.children_recursive)
    bpy.data.batch_remove([obj for obj in others if obj not in descendants])
    return asset


def _imported(model: Node) -> Collection:
    """Imports a model. It joins the scene briefly, so that Blender computes its parts' matrices."""
    asset, top = bpy.data.collections.new(model.name), bpy.context.scene.collection
    top.children.link(asset)
    try:
        with closing(ModelImporter()) as importer:
            root = importer.add_objects(model, model.name, asset)
        root.scale = (1 / metres_per_unit(bpy.context.scene),) * 3
        bpy.context.view_layer.update()
    finally:
        top.children.unlink(asset)
    return asset
