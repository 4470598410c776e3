"""Which objects of a scene a render shows."""

from collections.abc import Iterator

from bpy.types import LayerCollection, Object, Scene, ViewLayer

from .contents import GEOMETRY_TYPES, is_only_a_template


def renderable_objects(scene: Scene) -> list[Object]:
    """Returns, in name order, the objects that may show faces unless they hide themselves."""
    objects = {
        obj.name_full: obj
        for obj in _shown_objects(scene)
        if (obj.type in GEOMETRY_TYPES or obj.instance_collection) and not is_only_a_template(obj)
    }
    return [objects[name] for name in sorted(objects)]


def acts_on_others(obj: Object) -> bool:
    """Returns whether other objects may depend on this one only by sharing a scene with it."""
    if obj.type == "META" or is_only_a_template(obj) or (obj.field and obj.field.type != "NONE"):
        return True
    return any(m.type in ("COLLISION", "FLUID", "DYNAMIC_PAINT") for m in obj.modifiers)


def rendered_members(collection: LayerCollection) -> Iterator[Object]:
    """Yields the objects of all collections that are neither excluded nor hidden from renders."""
    if collection.collection.hide_render:
        return
    if not collection.exclude:
        yield from collection.collection.objects
    for child in collection.children:
        yield from rendered_members(child)


def rendered_layer(scene: Scene) -> ViewLayer:
    return next((layer for layer in scene.view_layers if layer.use), scene.view_layers[0])


def _shown_objects(scene: Scene) -> Iterator[Object]:
    layer = rendered_layer(scene)
    members = rendered_members(layer.layer_collection)
    yield from (obj for obj in members if not obj.indirect_only_get(view_layer=layer))
    if background := scene.background_set:
        yield from _shown_objects(background)
