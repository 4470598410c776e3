"""Assets from .blend and glTF files, copied into the open file with their textures."""

from pathlib import Path

import bpy
from bpy.types import Collection, Object

from ..sim.errors import InputError, suggest
from ..sim.files import content_digest
from .console import silenced_stdout

SUFFIXES = (".blend", ".glb", ".gltf")
_MARK = "sensorscape_loaded_from"


def load_asset(path: Path, name: str) -> Object | Collection:
    """A .blend file's collection or object of that name, or all of a glTF file.

    It stays out of the scene, and is loaded anew only if the file has changed.
    """
    if path.suffix.lower() not in SUFFIXES or not path.is_file():
        raise InputError(f"{path}: is no {' or '.join(SUFFIXES)} file. Check the path.")
    key = f"{content_digest(path)}/{name}"
    for asset in (*bpy.data.collections, *bpy.data.objects):
        if asset.get(_MARK) == key:
            return asset
    images = set(bpy.data.images)
    try:
        with silenced_stdout():
            asset = _appended(path, name) if path.suffix.lower() == ".blend" else _imported(path)
            for image in set(bpy.data.images) - images:
                if image.source == "FILE" and not image.packed_file:
                    image.pack()
    except (OSError, RuntimeError) as error:
        cause = str(error).strip().splitlines()[-1].removeprefix("Error: ")[:200]
        raise InputError(
            f"{path}: cannot be loaded ({cause}). Check that it is whole, with its textures."
        ) from None
    asset[_MARK], asset.use_fake_user = key, True
    return asset


def _appended(path: Path, name: str) -> Object | Collection:
    """An object comes with its children, which only loading them all can tell."""
    with bpy.data.libraries.load(str(path)) as (there, here):
        names = [*there.collections, *there.objects]
        if name in there.collections:
            here.collections = [name]
        elif name in there.objects:
            here.objects = [name, *(other for other in there.objects if other != name)]
    if name not in names:
        raise InputError(f"{path}: has no collection or object '{name}'. {suggest(name, names)}")
    if here.collections:
        return here.collections[0]
    asset, *others = here.objects
    family = set(asset.children_recursive)
    bpy.data.batch_remove([thing for thing in others if thing not in family])
    return asset


def _imported(path: Path) -> Collection:
    scene, objects, collections = (
        bpy.context.scene,
        set(bpy.data.objects),
        set(bpy.data.collections),
    )
    layer = bpy.context.view_layer
    active, selected = layer.objects.active, list(layer.objects.selected)
    bpy.ops.import_scene.gltf(filepath=str(path), loglevel=50)
    asset = bpy.data.collections.new(path.name)
    for thing in sorted(set(bpy.data.objects) - objects, key=lambda thing: thing.name):
        is_shown = thing.name in scene.objects
        for holder in thing.users_collection:
            holder.objects.unlink(thing)
        if is_shown:
            asset.objects.link(thing)
    bpy.data.batch_remove(set(bpy.data.collections) - collections - {asset})
    layer.objects.active = active
    for thing in selected:
        thing.select_set(True)
    return asset
