"""Objects that derive from settings: finding, replacing and dating them."""

import hashlib
import json
from pathlib import Path
from typing import Any, NamedTuple

import bpy
from bpy.types import Object, Scene

from ...sim.settings import Settings
from ...sim.settings.tables import to_table, with_paths
from .units import metres_per_unit

TERRAIN = "terrain"
PLANTS = "plants"
POINTS = "points"
POWER = "power"
GAS = "gas"
LEVELLED = "levelled plants"
STREAMED = "streamed plants"
BAKED = "baked plants"
SENSED = "sensed plants"
PATCH = "patch"
FOCUS = "focus"
FAULTS = "faults"
REPAIRED = "repaired"
PLAN = "plan"
SCATTERED = (PLANTS, LEVELLED, STREAMED)
_UNIT = "sensorscape_unit_m"


class Apart(NamedTuple):
    """Kinds that live in a collection at the top of the scene, which sensors can leave out."""

    name: str
    mark: str
    kinds: tuple[str, ...]


GAS_LOOKS = Apart("Gas looks", "sensorscape_gas", (GAS,))  # only colour shows them
# Sensors get these from the landscape, each in the detail that it needs.
SCENERY = Apart("Landscape", "sensorscape_scenery", (LEVELLED, STREAMED, BAKED, PATCH, FOCUS))
UNSEEN = (*GAS_LOOKS.kinds, *SCENERY.kinds, PLAN)  # they have no ids of their own


def find(scene: Scene, *kinds: str) -> list[Object]:
    return [thing for thing in scene.objects if thing.sensorscape.cache in kinds]


def homes(scene: Scene, apart: Apart) -> list[Any]:
    return [child for child in scene.collection.children if child.get(apart.mark)]


def home(scene: Scene, apart: Apart) -> Any:
    if not homes(scene, apart):
        collection = bpy.data.collections.new(apart.name)
        collection[apart.mark] = True
        scene.collection.children.link(collection)
    return homes(scene, apart)[0]


def keep_apart(scene: Scene, apart: Apart) -> None:
    """Moves them into their collection, or removes that if it is empty."""
    if not (things := find(scene, *apart.kinds)):
        bpy.data.batch_remove([own for own in homes(scene, apart) if not own.all_objects])
        return
    own = home(scene, apart)
    for thing in things:
        if thing.users_collection != (own,):
            for collection in thing.users_collection:
                collection.objects.unlink(thing)
            own.objects.link(thing)


def add(scene: Scene, kind: str, name: str, data: Any, built_from: str = "") -> Object:
    """A new object, whose data is in metres whatever the scene's unit."""
    thing = bpy.data.objects.new(name, data)
    thing.sensorscape.cache, thing.sensorscape.built_from = kind, built_from
    fit_to_unit(scene, thing)
    thing.lock_location = thing.lock_rotation = thing.lock_scale = (True, True, True)
    scene.collection.objects.link(thing)
    return thing


def fit_to_unit(scene: Scene, thing: Object) -> None:
    """For one whose data is in metres. A scale of the user's stays while the unit does."""
    if thing.get(_UNIT) != (unit_m := metres_per_unit(scene)):
        thing[_UNIT], thing.scale = unit_m, (1 / unit_m,) * 3


def fits_unit(scene: Scene, thing: Object) -> bool:
    return bool(thing.get(_UNIT) in (None, metres_per_unit(scene)))


def origin_of(scene: Scene, thing: Object) -> str | None:
    """The digest of what it was built from, or None if the Unit Scale has changed since."""
    return thing.sensorscape.built_from if fits_unit(scene, thing) else None


def disown(thing: Object) -> None:
    """Makes it the user's own, never to be replaced."""
    thing.sensorscape.cache = thing.sensorscape.built_from = ""
    thing.lock_location = thing.lock_rotation = thing.lock_scale = (False, False, False)
    thing.data.pop("sensorscape_cache", None)
    thing.pop(_UNIT, None)


def remove(things: list[Object]) -> None:
    """Removes objects, with the data that we made for them and that nothing else uses."""
    leftovers = [thing.data for thing in things]
    leftovers += [m.node_group for thing in things for m in thing.modifiers if m.type == "NODES"]
    leftovers += [v for thing in things for v in thing.values() if isinstance(v, bpy.types.ID)]
    bpy.data.batch_remove(things)
    discard(leftovers)


def discard(blocks: list[Any]) -> None:
    while blocks:
        unused = [b for b in dict.fromkeys(blocks) if b and b.users == 0 and is_ours(b)]
        blocks = [m for block in unused for m in getattr(block, "materials", ())]
        blocks += [
            block.animation_data.action
            for block in unused
            if getattr(block, "animation_data", None)
        ]
        groups = (block for block in unused if isinstance(block, bpy.types.NodeTree))
        swaps = (node for tree in groups for node in tree.nodes if node.type == "REPLACE_MATERIAL")
        blocks += [node.inputs["New"].default_value for node in swaps]
        trees = (block.node_tree for block in unused if getattr(block, "node_tree", None))
        blocks += [node.image for tree in trees for node in tree.nodes if node.type == "TEX_IMAGE"]
        bpy.data.batch_remove(unused)


def ours(block: Any) -> Any:
    """Marks a data-block as one that `remove` may delete."""
    block["sensorscape_cache"] = True
    return block


def is_ours(block: Any) -> bool:
    return bool(block.get("sensorscape_cache"))


def digest(*sources: Any) -> str:
    """Identifies settings and plain values. Moving the files elsewhere does not change it."""

    def table(settings: Settings) -> dict[str, Any]:
        return to_table(with_paths(settings, lambda path: Path(path).name or path))

    return hashlib.sha256(json.dumps(sources, default=table).encode()).hexdigest()[:16]
