"""Resolves the poses of SDF's links, joints, frames and models, which may refer to each other."""

import numpy as np

from ...sim.formats.xml_files import Element, XmlFile, child, tag_of, text_of
from .documents import Located, SdfDocuments, check_depth, is_merged, uri_name
from .elements import local_pose, relative_to

_MAX_STEPS = 200  # in a chain of poses that are relative to each other
_FRAMES = ("link", "joint", "frame", "model", "include")

# For each name, the merged includes that lead to the element of that name, and then the element.
_Scope = dict[str, tuple[Located, ...]]


class Frames:
    """Computes each pose once."""

    def __init__(self, documents: SdfDocuments) -> None:
        self._documents = documents
        self._poses: dict[Element, np.ndarray] = {}
        self._scopes: dict[Element, _Scope] = {}

    def pose(self, file: XmlFile, element: Element, steps: int = 0) -> np.ndarray:
        """Returns the pose of an element in the model or world that holds it."""
        if steps > _MAX_STEPS:
            problem = f"has a pose that is relative to itself, or to over {_MAX_STEPS} others"
            raise file.error(element, problem, "Correct its relative_to")
        if element not in self._poses:
            base = relative_to(element) or element.get("attached_to") or text_of(element, "child")
            frame = self.named(file, element.getparent(), base, element, steps)
            self._poses[element] = frame @ self.placement(file, element, steps)
        return self._poses[element]

    def placement(self, file: XmlFile, element: Element, steps: int = 0) -> np.ndarray:
        """Returns the pose of an element's origin in the frame that its <pose> is relative to."""
        if not (found := self._documents.model_of(file, element)):
            return local_pose(file, element)
        other, model = found
        matrix = local_pose(*(found if child(element, "pose") is None else (file, element)))
        if placed := text_of(element, "placement_frame") or model.get("placement_frame"):
            matrix = matrix @ np.linalg.inv(self.named(other, model, placed, model, steps + 1))
        return matrix

    def named(
        self, file: XmlFile, model: Element, name: str, referrer: Element, steps: int = 0
    ) -> np.ndarray:
        """Returns the pose in a model of a named frame, such as "arm::wrist"."""
        if name in ("", "__model__", "world"):
            return np.eye(4)
        scope = self.scope(file, model)
        # Before SDF 1.8, Gazebo flattened nested models, so a link's own name may have "::".
        first, _, inner = (name, "", "") if name in scope else name.partition("::")
        if first not in scope:
            problem = f"refers to the frame '{name[:80]}', which is missing"
            raise file.error(referrer, problem, "Correct the name")
        matrix = np.eye(4)
        for located in scope[first]:
            matrix = matrix @ self.pose(*located, steps + 1)
        if inner and (found := self._documents.model_of(*scope[first][-1])):
            matrix = matrix @ self.named(*found, inner, found[1], steps + 1)
        return matrix

    def scope(self, file: XmlFile, model: Element, ancestors: tuple[Element, ...] = ()) -> _Scope:
        """Returns the frames that a model's poses can name."""
        if model in self._scopes:
            return self._scopes[model]
        check_depth(file, model, ancestors)
        names: _Scope = {}
        aliases: _Scope = {}
        for element in (element for element in model if tag_of(element) in _FRAMES):
            name, chain = self._documents.name_of(file, element), ((file, element),)
            if is_merged(element) and (found := self._documents.model_of(file, element)):
                for inner, rest in self.scope(*found, (*ancestors, model)).items():
                    names.setdefault(inner, chain + rest)
                aliases |= {name: chain, f"_merged__{name}__model__": chain}
            else:
                names.setdefault(name, chain)
            if not text_of(element, "name"):
                aliases.setdefault(uri_name(element), chain)
        self._scopes[model] = aliases | names
        return self._scopes[model]
