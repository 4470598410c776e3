"""Reads COLLADA's materials, effects and images."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from ...sim.base.errors import warn
from ...sim.formats.xml_files import Element, XmlFile, child, children, tag_of, text_of
from ...sim.models.nodes import Material, Texture
from ...sim.models.references import find_texture
from ...sim.rays.snapshot import LUMINANCE
from .primitives import Primitive

_SHADINGS = ("phong", "blinn", "lambert", "constant")


def reference_in(image: Element) -> Element | None:
    """Returns the element whose text names an <image>'s file, in COLLADA 1.5 or 1.4."""
    parent = child(image, "init_from/ref")
    return child(image, "init_from") if parent is None else parent


class MaterialReader:
    """Reads a document's materials on demand, each of them once."""

    def __init__(self, file: XmlFile) -> None:
        self._file = file
        self._materials: dict[tuple[Element, tuple[tuple[str, int], ...]], Material] = {}

    @cached_property
    def image_files(self) -> dict[Element, Path | None]:
        """The file of each <image>, or None. The first use warns of missing files."""
        files, folder = {}, self._file.path.parent.resolve()
        for image in self._file.root.iter("{*}image"):
            reference = text_of(reference_in(image))
            files[image] = find_texture(reference, folder)
            if not files[image]:
                cause = f"'{reference[:300]}', which is missing" if reference else "no file"
                warn(
                    f"{self._file.place(image)} names {cause}, so its texture is left out. "
                    "Put the picture beside the model, or in ../materials/textures."
                )
        return files

    def bound_to(self, surface: Primitive, bindings: dict[str, Element]) -> Material | None:
        """Returns a surface's material. `bindings` has <instance_material> elements by symbol."""
        symbol = surface.element.get("material", "")
        binding = bindings.get(symbol)
        url = symbol if binding is None else binding.get("target", "")
        element = self._file.by_id(url, "material")
        if element is None:
            return None
        sets = [link.set or "0" for link in surface.inputs if link.kind == "uv"]
        uv_sets = tuple(
            (link.get("semantic", ""), sets.index(link.get("input_set")))
            for link in children(binding, "bind_vertex_input")
            if link.get("input_set") in sets
        )
        if (element, uv_sets) not in self._materials:
            self._materials[element, uv_sets] = self._read(element, dict(uv_sets))
        return self._materials[element, uv_sets]

    def _read(self, element: Element, uv_sets: dict[str, int]) -> Material:
        material = Material(element.get("name") or element.get("id"))
        link = child(element, "instance_effect")
        effect = None if link is None else self._file.by_id(link.get("url", ""), "effect")
        models = children(effect, "profile_COMMON/technique/*")
        if (shading := next((tag for tag in models if tag_of(tag) in _SHADINGS), None)) is None:
            return material
        main = "emission" if tag_of(shading) == "constant" else "diffuse"
        is_glossy = self._color(shading, "specular", 0.0)[:3].max() > 0
        shininess = max(self._number(shading, "shininess", 0.0), 0) if is_glossy else 0
        return replace(
            material,
            color=tuple(self._color(shading, main, 0.8)[:3].tolist()),
            texture=self._texture(effect, child(shading, f"{main}/texture"), uv_sets),
            cutout=self._texture(effect, child(shading, "transparent/texture"), uv_sets),
            bump=self._texture(effect, child(effect, ".//bump/texture"), uv_sets),
            emission=tuple(self._color(shading, "emission", 0.0)[:3].tolist()),
            opacity=self._opacity(shading),
            roughness=(2 / (shininess + 2)) ** 0.25,  # its highlight is as wide as Phong's
        )

    def _color(self, shading: Element, name: str, grey: float) -> np.ndarray:
        if not text_of(element := child(shading, f"{name}/color")):
            return np.array([grey, grey, grey, 1])
        return np.append(self._file.vector(element, 3, 4), 1)[:4].clip(0, 1)

    def _number(self, shading: Element, name: str, default: float) -> float:
        element = child(shading, f"{name}/float")
        return float(self._file.vector(element, 1)[0]) if text_of(element) else default

    def _opacity(self, shading: Element) -> float:
        parent, color = child(shading, "transparent"), self._color(shading, "transparent", 1.0)
        mode = "A_ONE" if parent is None else parent.get("opaque", "A_ONE")
        amount = color[:3] @ LUMINANCE if mode.startswith("RGB") else color[3]
        amount *= self._number(shading, "transparency", 1.0)
        opacity = 1 - amount if mode.endswith("ZERO") else amount
        # An opacity of 0 comes from exporters that invert it, and never means invisible.
        return round(float(opacity), 6) if 1e-3 < opacity < 1 else 1.0

    def _texture(
        self, effect: Element, reference: Element | None, uv_sets: dict[str, int]
    ) -> Texture | None:
        if reference is None:
            return None
        name, settings = reference.get("texture", ""), {}
        parameters = {param.get("sid"): param for param in children(effect, ".//newparam")}
        if (sampler := child(parameters.get(name), "sampler2D")) is not None:
            settings = {tag_of(e): e.get("url") or text_of(e) for e in children(sampler, "*")}
            name = settings.get("instance_image") or settings.get("source", "")
        name = text_of(parameters.get(name), "surface/init_from") or name
        if not (path := self.image_files.get(self._file.by_id(name, "image"))):
            return None
        repeats = settings.get("wrap_s") not in ("CLAMP", "BORDER")
        return Texture(path, uv_sets.get(reference.get("texcoord", ""), 0), repeats)
