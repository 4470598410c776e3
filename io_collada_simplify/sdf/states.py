"""Applies the <state> of a saved world, which holds where its models and links last stood."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from ...sim.base.errors import warn
from ...sim.formats.xml_files import Element, XmlFile, child, children, tag_of, text_of
from ...sim.geometry.poses import rigid
from ...sim.models.nodes import Node, scaling
from .documents import check_depth
from .elements import local_pose, values_of

_MODELS = ("model", "model_state")
_LINKS = ("link", "link_state")


class SavedState:
    """The states of models and links by their full names, such as "robot::arm::wrist"."""

    def __init__(self, file: XmlFile, state: Element) -> None:
        self._file, self._state = file, state
        self._entries = dict(self._entries_in(state, "", ()))
        self._holders: set[str] = set()
        for name in self._entries:
            while name := name.rpartition("::")[0]:
                self._holders.add(name)

    def apply(self, world: Node, defined: Collection[str]) -> Node:
        """Returns the world in this state. `defined` names its models that show nothing, too."""
        shown = {model.name for model in world.children}
        for entry in (entry for entry in self._state if tag_of(entry) in _MODELS):
            if entry.get("name") not in shown and entry.get("name") not in defined:
                warn(
                    f"{self._file.place(entry)} in <state> matches no model of the world, and is "
                    "left out. Correct its name, or remove it."
                )
        deleted = set(map(text_of, children(self._state, "deletions/name")))
        kept = (model for model in world.children if model.name not in deleted)
        moved = (self._moved(model, model.name, np.eye(4), np.ones(3)) for model in kept)
        return replace(world, children=tuple(moved))

    def _entries_in(
        self, parent: Element, prefix: str, ancestors: tuple[Element, ...]
    ) -> Iterator[tuple[str, Element]]:
        check_depth(self._file, parent, ancestors)
        for entry in (entry for entry in parent if tag_of(entry) in (*_MODELS, *_LINKS)):
            yield (name := prefix + entry.get("name", "")), entry
            yield from self._entries_in(entry, f"{name}::", (*ancestors, parent))

    def _moved(
        self, node: Node, name: str, world_from_parent: np.ndarray, scale: np.ndarray
    ) -> Node:
        """Saved poses are all in the world's frame, and a model's scale passes to its links."""
        placed = world_from_parent @ node.parent_from_node
        if (entry := self._entries.get(name)) is not None:
            scale = values_of(self._file, entry, "scale", *scale)
            if scale.min() < 1e-6:
                raise self._file.error(entry, "has a <scale> of 0 or less", "Make it positive")
            has_pose = child(entry, "pose") is not None
            placed = (local_pose(self._file, entry) if has_pose else rigid(placed)) @ scaling(scale)
            node = replace(node, parent_from_node=np.linalg.inv(world_from_parent) @ placed)
        if name not in self._holders:
            return node
        parts = (self._moved(part, f"{name}::{part.name}", placed, scale) for part in node.children)
        return replace(node, children=tuple(parts))
