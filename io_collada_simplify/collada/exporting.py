"""A model as a new COLLADA 1.4.1 document, in metres with z up."""

import re
from datetime import UTC, datetime

from lxml import etree

from ...sim.base.version import VERSION
from ...sim.formats.xml_files import Element
from ...sim.mesh.textured import Channel, ChannelKind
from ...sim.models.nodes import Look, Node, Shape, Texture
from .mesh_writing import add_element, as_text, write_mesh
from .primitives import Input, Primitive

_NAMESPACE = "http://www.collada.org/2005/11/COLLADASchema"
_LIBRARIES = ("images", "effects", "materials", "geometries", "visual_scenes")
_INPUTS: dict[ChannelKind, tuple[str, str]] = {
    "normal": ("NORMAL", "XYZ"),
    "uv": ("TEXCOORD", "ST"),
    "color": ("COLOR", "RGBA"),
}


def collada_of(model: Node, references: dict[Texture, str]) -> bytes:
    """The top node's children make the scene. `references` say where the textures lie."""
    return _Writer(references).write(model)


class _Writer:
    def __init__(self, references: dict[Texture, str]) -> None:
        self._references = references
        self._root = etree.Element(
            f"{{{_NAMESPACE}}}COLLADA", version="1.4.1", nsmap={None: _NAMESPACE}
        )
        _add_asset(self._root)
        self._libraries = {name: add_element(self._root, f"library_{name}") for name in _LIBRARIES}
        self._ids: dict[object, str] = {}
        self._taken: set[str] = set()

    def write(self, model: Node) -> bytes:
        scene = add_element(self._libraries["visual_scenes"], "visual_scene", id="scene")
        for node in model.children:
            self._add_node(scene, node)
        add_element(add_element(self._root, "scene"), "instance_visual_scene", url="#scene")
        self._root[:] = [
            element for element in self._root if len(element)
        ]  # the schema allows no empty library
        etree.indent(self._root)
        return bytes(etree.tostring(self._root, encoding="utf-8", xml_declaration=True))

    def _add_entry(self, library: str, tag: str, key: object, name: str) -> Element:
        self._ids[key] = f"{tag}{len(self._ids)}"
        return add_element(self._libraries[library], tag, id=self._ids[key], name=_valid(name))

    def _add_node(self, parent: Element, node: Node) -> None:
        self._taken.add(name := f"node{len(self._taken)}")
        element = add_element(parent, "node", id=name, name=_valid(node.name), type="NODE")
        add_element(element, "matrix", as_text(node.parent_from_node, 9), sid="transform")
        if node.shape:
            instance = add_element(
                element, "instance_geometry", url=f"#{self._geometry(node.shape)}"
            )
            used = set(node.shape.mesh.slots.tolist())
            if bound := [(n, look) for n, look in enumerate(node.looks) if look and n in used]:
                common = add_element(add_element(instance, "bind_material"), "technique_common")
                for slot, look in bound:
                    self._bind(common, slot, look)
        for child in node.children:
            self._add_node(element, child)

    def _bind(self, parent: Element, slot: int, look: Look) -> None:
        target = f"#{self._material(look)}"
        binding = add_element(parent, "instance_material", symbol=f"slot{slot}", target=target)
        for uv_set in sorted({texture.uv_set for texture in look.textures}):
            names = {"semantic": f"UVSET{uv_set}", "input_semantic": "TEXCOORD"}
            add_element(binding, "bind_vertex_input", **names, input_set=uv_set)

    def _geometry(self, shape: Shape) -> str:
        if shape not in self._ids:
            element = add_element(
                self._add_entry("geometries", "geometry", shape, shape.name), "mesh"
            )
            primitives = []
            for slot in sorted(set(shape.mesh.slots.tolist())):
                part = shape.mesh.take(shape.mesh.slots == slot)
                inputs = [
                    _input(c, n) for kind in _INPUTS for n, c in enumerate(part.of_kind(kind))
                ]
                holder = add_element(element, "triangles", material=f"slot{slot}")
                primitives.append(Primitive(holder, part.triangles, tuple(inputs)))
            write_mesh(element, shape.mesh.vertices, primitives, self._taken)
        return self._ids[shape]

    def _material(self, look: Look) -> str:
        if look not in self._ids:
            effect = self._add_entry("effects", "effect", (look, "effect"), look.name)
            self._fill_effect(add_element(effect, "profile_COMMON"), look)
            material = self._add_entry("materials", "material", look, look.name)
            add_element(material, "instance_effect", url=f"#{effect.get('id')}")
        return self._ids[look]

    def _fill_effect(self, profile: Element, look: Look) -> None:
        samplers = {
            texture: self._add_sampler(profile, texture) for texture in dict.fromkeys(look.textures)
        }
        technique = add_element(profile, "technique", sid="common")

        def fill(holder: Element, texture: Texture | None, *color: float) -> None:
            if texture:
                add_element(
                    holder, "texture", texture=samplers[texture], texcoord=f"UVSET{texture.uv_set}"
                )
            else:
                add_element(holder, "color", as_text([*color, 1][:4], 6))

        is_matte = look.roughness >= 1
        shading = add_element(technique, "lambert" if is_matte else "phong")
        fill(add_element(shading, "emission"), None, *look.emission)
        fill(add_element(shading, "ambient"), None, *((1, 1, 1) if look.texture else look.color))
        fill(add_element(shading, "diffuse"), look.texture, *look.color)
        if not is_matte:
            fill(add_element(shading, "specular"), None, 0.25, 0.25, 0.25)
            shininess = 2 / max(look.roughness, 0.1) ** 4 - 2
            add_element(add_element(shading, "shininess"), "float", as_text([shininess], 6))
        if look.cutout or look.opacity < 1:
            fill(add_element(shading, "transparent", opaque="A_ONE"), look.cutout, 1, 1, 1)
            add_element(add_element(shading, "transparency"), "float", as_text([look.opacity], 6))
        if look.relief:
            extra = add_element(add_element(technique, "extra"), "technique", profile="FCOLLADA")
            fill(add_element(extra, "bump"), look.relief)

    def _add_sampler(self, profile: Element, texture: Texture) -> str:
        if texture.path not in self._ids:
            image = self._add_entry("images", "image", texture.path, texture.path.stem)
            add_element(image, "init_from", self._references[texture])
        stem = f"{self._ids[texture.path]}-{len(profile)}"
        surface = add_element(
            add_element(profile, "newparam", sid=f"{stem}-surface"), "surface", type="2D"
        )
        add_element(surface, "init_from", self._ids[texture.path])
        sampler = add_element(add_element(profile, "newparam", sid=f"{stem}-sampler"), "sampler2D")
        add_element(sampler, "source", f"{stem}-surface")
        for tag in () if texture.repeats else ("wrap_s", "wrap_t"):
            add_element(sampler, tag, "CLAMP")
        return f"{stem}-sampler"


def _add_asset(root: Element) -> None:
    asset = add_element(root, "asset")
    add_element(add_element(asset, "contributor"), "authoring_tool", f"Sensorscape {VERSION}")
    for tag in ("created", "modified"):
        add_element(asset, tag, datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"))
    add_element(asset, "unit", name="meter", meter=1)
    add_element(asset, "up_axis", "Z_UP")


def _input(channel: Channel, number: int) -> Input:
    semantic, names = _INPUTS[channel.kind]
    values = channel.values[..., : len(names)]
    own_set = None if channel.kind == "normal" else str(number)
    return Input(semantic, own_set, tuple(names[: values.shape[2]]), values)


def _valid(name: str) -> str:
    """The schema wants a name without spaces or signs, which starts with a letter."""
    name = re.sub(r"[^-.0-9A-Z_a-zÀ-ÖØ-öø-ıΑ-ΡΣ-ώЁ-ЌА-яёぁ-ゔァ-ヺ一-龥가-힣]", "_", name)  # noqa: RUF001
    return name if name[:1].isalpha() else f"_{name}"
