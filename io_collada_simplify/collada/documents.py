"""A COLLADA 1.4 or 1.5 document, with its meshes and skins."""

from functools import cached_property
from pathlib import Path

from ...sim.formats.xml_files import Element, XmlFile, child, children, text_of
from .geometries import Geometry, read_geometry
from .materials import MaterialReader
from .primitives import PrimitiveReader
from .skins import Skin, read_skin

MAX_BYTES = 1 << 30


class ColladaFile(XmlFile):
    """A COLLADA document. All of its meshes and skins are read and checked when it is opened."""

    def __init__(self, path: Path, data: bytes | None = None) -> None:
        super().__init__(path, "COLLADA", MAX_BYTES, data)
        self.version = self.root.get("version", "")
        self.up_axis, self.unit_m = self._up_axis(), self._unit_m()
        self.materials, reader = MaterialReader(self), PrimitiveReader(self)
        meshes = children(self.root, "library_geometries/geometry/mesh")
        self.geometries = {mesh.getparent(): read_geometry(reader, mesh) for mesh in meshes}
        self.skins: dict[Element, tuple[Geometry, Skin]] = {}
        for skin in children(self.root, "library_controllers/controller/skin"):
            if geometry := self.geometry_at(skin.get("source", "")):
                count = len(geometry.shape.mesh.vertices)
                self.skins[skin.getparent()] = geometry, read_skin(self, reader, skin, count)

    def geometry_at(self, url: str) -> Geometry | None:
        """Returns the geometry at a URL. For a morph, that is its base geometry."""
        if (morph := child(self.by_id(url, "controller"), "morph")) is not None:
            url = morph.get("source", "")
        return self.geometries.get(self.by_id(url, "geometry"))

    @property
    def is_animated(self) -> bool:
        return child(self.root, "library_animations/animation") is not None

    @cached_property
    def morphed(self) -> set[Geometry]:
        """The bases and targets of morphs, whose vertices must keep matching one to one."""
        morphs = list(children(self.root, "library_controllers/controller/morph"))
        urls = [morph.get("source", "") for morph in morphs]
        urls += [url for morph in morphs for url in text_of(morph, "source/IDREF_array").split()]
        return set(filter(None, map(self.geometry_at, urls)))

    def _up_axis(self) -> str:
        text = text_of(self.root, "asset/up_axis").upper() or "Y_UP"
        if text not in ("X_UP", "Y_UP", "Z_UP"):
            element = child(self.root, "asset/up_axis")
            raise self.error(element, f"is '{text[:20]}'", "Make it X_UP, Y_UP or Z_UP")
        return text[0].lower()

    def _unit_m(self) -> float:
        if (unit := child(self.root, "asset/unit")) is None:
            return 1.0
        (unit_m,) = self.vector(unit, 1, text=unit.get("meter") or "1")
        if not 1e-12 <= unit_m <= 1e12:
            raise self.error(unit, f"is {unit_m:g} m", "Give it a length above 0")
        return float(unit_m)
