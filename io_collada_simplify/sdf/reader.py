"""Reads a Gazebo model or world, and assembles its parts by their poses."""

import re
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from ...sim.base.errors import InputError, warn
from ...sim.formats.xml_files import Element, XmlFile, child, children, tag_of, text_of
from ...sim.geometry.poses import matrices_of, pose
from ...sim.models.nodes import MAX_NODES, MAX_PLACED_TRIANGLES, Node
from ...sim.models.references import find_path
from .visuals import MeshReader, linked_path, read_visual

MAX_BYTES = 64 << 20
MAX_DEPTH = 32
_MAX_STEPS = 200  # in a chain of poses that are relative to each other
_FRAMES = ("link", "joint", "frame", "model", "include")


def is_sdf(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in (".sdf", ".world") or path.name == "model.config"


def sdf_file_of(path: Path) -> Path:
    """Returns the SDF file of a path: for a folder, the newest version in its model.config."""
    if not path.is_dir() and path.name != "model.config":
        return path
    folder, names = path if path.is_dir() else path.parent, ["model.sdf"]
    if (folder / "model.config").is_file():
        listed = children(XmlFile(folder / "model.config", "model", MAX_BYTES).root, "sdf")
        names += map(text_of, sorted(listed, key=_version))
    found = (find_path(name, folder.resolve()) for name in reversed(names))
    if not (file := next((sdf for sdf in found if sdf and sdf.is_file()), None)):
        raise InputError(f"{folder}: has no model.sdf. Give a Gazebo model's folder, or a file.")
    return file


class SdfReader:
    """Reads SDF files. Each file and mesh is read once, however often it is included."""

    def __init__(self, read_mesh: MeshReader) -> None:
        self._read_mesh = cache(read_mesh)
        self._files: dict[Path, XmlFile] = {}
        self._nodes: dict[Element, Node] = {}
        self._poses: dict[Element, np.ndarray] = {}

    def read(self, path: Path) -> Node:
        file, top = self._top_of(path)
        if top is None:
            raise file.error(file.root, "holds no <model> or <world>", "Give a file that does")
        return replace(self._model(file, top, ()), parent_from_node=_local_pose(file, top))

    def _top_of(self, path: Path) -> tuple[XmlFile, Element | None]:
        """Returns a path's SDF file, and the <model> or <world> at its top."""
        path = sdf_file_of(path)
        if (real := path.resolve()) not in self._files:
            self._files[real] = XmlFile(path, "sdf", MAX_BYTES)
        file = self._files[real]
        tops = (element for element in file.root if tag_of(element) in ("model", "world"))
        return file, next(tops, None)

    def _model(self, file: XmlFile, model: Element, ancestors: tuple[Element, ...]) -> Node:
        """Returns a <model> or <world> in its own frame."""
        if model in ancestors or len(ancestors) > MAX_DEPTH:
            problem = f"contains itself, or is nested more than {MAX_DEPTH} deep"
            raise file.error(model, problem, "Remove that <include>")
        if model not in self._nodes:
            members = (self._member(file, part, (*ancestors, model)) for part in model)
            shown = tuple(member for member in members if member and member.children)
            self._nodes[model] = Node(model.get("name") or file.path.stem, children=shown)
        node = self._nodes[model]
        if node.count > MAX_NODES or node.triangles > MAX_PLACED_TRIANGLES:
            problem = f"has more than {MAX_NODES:,} parts or {MAX_PLACED_TRIANGLES:,} triangles"
            raise file.error(model, problem, "Split it")
        return node

    def _member(
        self, file: XmlFile, element: Element, ancestors: tuple[Element, ...]
    ) -> Node | None:
        match tag_of(element):
            case "link":
                visuals = (self._visual(file, visual) for visual in children(element, "visual"))
                node = Node(_name_of(element), children=tuple(filter(None, visuals)))
            case "model":
                node = self._model(file, element, ancestors)
            case "include":
                other, top = self._included(file, element)
                if top is None:
                    return None
                node = self._model(other, top, ancestors)
                node = replace(node, name=text_of(element, "name") or node.name)
            case _:
                return None
        return replace(node, parent_from_node=self._pose(file, element))

    def _included(self, file: XmlFile, include: Element) -> tuple[XmlFile, Element | None]:
        """Returns what an <include> names, or warns if it is missing, as Gazebo's sun often is."""
        try:
            path = linked_path(file, include)
        except InputError as error:
            warn(f"{error} It is left out.")
            return file, None
        return self._top_of(path)

    def _visual(self, file: XmlFile, visual: Element) -> Node | None:
        if not (node := read_visual(file, visual, self._read_mesh)):
            return None
        link, matrix = visual.getparent(), _local_pose(file, visual)
        if base := _relative_to(visual):
            in_model = self._frame(file, link.getparent(), base, visual, 0) @ matrix
            matrix = np.linalg.inv(self._pose(file, link)) @ in_model
        return replace(node, name=_name_of(visual), parent_from_node=matrix @ node.parent_from_node)

    def _pose(self, file: XmlFile, element: Element, steps: int = 0) -> np.ndarray:
        """Returns the pose of a link, joint, frame or model in the model that holds it."""
        if steps > _MAX_STEPS:
            problem = f"has a pose that is relative to itself, or to over {_MAX_STEPS} others"
            raise file.error(element, problem, "Correct its relative_to")
        if element not in self._poses:
            base = _relative_to(element) or element.get("attached_to") or text_of(element, "child")
            matrix = _local_pose(file, element)
            if tag_of(element) == "include":
                matrix = self._include_pose(file, element, steps)
            frame = self._frame(file, element.getparent(), base, element, steps)
            self._poses[element] = frame @ matrix
        return self._poses[element]

    def _include_pose(self, file: XmlFile, include: Element, steps: int) -> np.ndarray:
        other, top = self._included(file, include)
        if top is None or child(include, "pose") is None:
            return np.eye(4) if top is None else _local_pose(other, top)
        anchor = self._frame(other, top, text_of(include, "placement_frame"), top, steps)
        return np.asarray(_local_pose(file, include) @ np.linalg.inv(anchor))

    def _frame(
        self, file: XmlFile, model: Element, name: str, referrer: Element, steps: int
    ) -> np.ndarray:
        """Returns the pose in a model of a named frame, such as "arm::wrist"."""
        if name in ("", "__model__", "world"):
            return np.eye(4)
        first, _, inner = name.partition("::")
        frames = (element for element in model if tag_of(element) in _FRAMES)
        found = next((frame for frame in frames if _name_of(frame) == first), None)
        if found is None:
            problem = f"refers to the frame '{name[:80]}', which is missing"
            raise file.error(referrer, problem, "Correct the name")
        matrix = self._pose(file, found, steps + 1)
        if inner:
            is_include = tag_of(found) == "include"
            other, top = self._included(file, found) if is_include else (file, found)
            if top is not None:
                matrix = matrix @ self._frame(other, top, inner, top, steps + 1)
        return matrix


def _version(element: Element) -> list[int]:
    return [int(part) for part in re.findall(r"[0-9]{1,9}", element.get("version", ""))]


def _name_of(element: Element) -> str:
    uri_name = text_of(element, "uri").rstrip("/").rpartition("/")[2]
    return element.get("name") or text_of(element, "name") or uri_name or tag_of(element)


def _relative_to(element: Element) -> str:
    found = child(element, "pose")
    return "" if found is None else str(found.get("relative_to") or found.get("frame") or "")


def _local_pose(file: XmlFile, owner: Element) -> np.ndarray:
    if not text_of(element := child(owner, "pose")):
        return np.eye(4)
    assert element is not None
    if element.get("rotation_format") == "quat_xyzw":
        values = file.vector(element, 7)[:, None]
        if not values[3:].any():
            raise file.error(element, "has a quaternion of zeros", "Write 0 0 0 1 for no rotation")
        return np.asarray(matrices_of(values[:3], values[3:])[0])
    position, angles = file.vector(element, 6).reshape(2, 3)
    in_degrees = element.get("degrees", "").lower() in ("true", "1")
    return pose(position, angles if in_degrees else np.degrees(angles))
