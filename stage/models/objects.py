"""Finding the models of a scene."""

from bpy.types import Object, Scene


def is_model(thing: Object) -> bool:
    return bool(thing.sensorscape.model.file)


def model_objects(scene: Scene) -> list[Object]:
    return sorted(filter(is_model, scene.objects), key=lambda thing: thing.name)


def model_of(thing: Object | None) -> Object | None:
    """The object itself if it is a model, or else the model that it belongs to."""
    while thing is not None and not is_model(thing):
        thing = thing.parent
    return thing


def has_own_path(thing: Object) -> bool:
    return is_model(thing) and bool(thing.sensorscape.model.waypoints_m)
