"""Writes a model as a new COLLADA 1.4.1 document, in metres with z up."""

import re
from datetime import UTC, datetime

from lxml import etree

from ...sim.base.version import VERSION
from ...sim.formats.xml_files import Element, xml_bytes
from ...sim.mesh.textured import Channel, ChannelKind
from ...sim.models.nodes import Material, Node, Shape, Texture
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
    """Returns a document whose scene holds the model's children. `references` are texture URLs."""
    writer = _Writer(references)
    scene = add_element(writer.libraries["visual_scenes"], "visual_scene", id="scene")
    for node in model.children:
        writer.add_node(scene, node)
    add_element(add_element(writer.root, "scene"), "instance_visual_scene", url="#scene")
    writer.root[:] = list(filter(len, writer.root))  # the schema allows no empty library
    etree.indent(writer.root)
    return xml_bytes(writer.root)


class _Writer:
    """Builds the document, in which each shape, material and image is written once."""

    def __init__(self, references: dict[Texture, str]) -> None:
        self._references = references
        self.root = etree.fromstring(f'<COLLADA xmlns="{_NAMESPACE}" version="1.4.1"/>')
        _add_asset(self.root)
        self.libraries = {name: add_element(self.root, f"library_{name}") for name in _LIBRARIES}
        self._ids: dict[object, str] = {}
        self._used_ids: set[str] = set()

    def _add_entry(self, library: str, tag: str, key: object, name: str) -> Element:
        self._ids[key] = f"{tag}{len(self._ids)}"
        return add_element(self.libraries[library], tag, id=self._ids[key], name=_xml_name(name))

    def add_node(self, parent: Element, node: Node) -> None:
        self._used_ids.add(name := f"node{len(self._used_ids)}")
        element = add_element(parent, "node", id=name, name=_xml_name(node.name), type="NODE")
        add_element(element, "matrix", as_text(node.parent_from_node, 9), sid="transform")
        if node.shape:
            url, used = f"#{self._geometry(node.shape)}", set(node.shape.mesh.slots.tolist())
            instance = add_element(element, "instance_geometry", url=url)
            if bound := [(n, m) for n, m in enumerate(node.materials) if m and n in used]:
                common = add_element(add_element(instance, "bind_material"), "technique_common")
                for slot, material in bound:
                    self._bind(common, slot, material)
        for child in node.children:
            self.add_node(element, child)

    def _bind(self, parent: Element, slot: int, material: Material) -> None:
        target = f"#{self._material(material)}"
        binding = add_element(parent, "instance_material", symbol=f"slot{slot}", target=target)
        for uv_set in sorted({texture.uv_set for texture in material.textures}):
            names = {"semantic": f"UVSET{uv_set}", "input_semantic": "TEXCOORD"}
            add_element(binding, "bind_vertex_input", **names, input_set=uv_set)

    def _geometry(self, shape: Shape) -> str:
        if shape not in self._ids:
            entry = self._add_entry("geometries", "geometry", shape, shape.name)
            element = add_element(entry, "mesh")
            primitives = []
            for slot in sorted(set(shape.mesh.slots.tolist())):
                part = shape.mesh.take(shape.mesh.slots == slot)
                channels = (pair for kind in _INPUTS for pair in enumerate(part.of_kind(kind)))
                inputs = [_input(channel, number) for number, channel in channels]
                parent = add_element(element, "triangles", material=f"slot{slot}")
                primitives.append(Primitive(parent, part.triangles, tuple(inputs)))
            write_mesh(element, shape.mesh.vertices, primitives, self._used_ids)
        return self._ids[shape]

    def _material(self, material: Material) -> str:
        if material not in self._ids:
            effect = self._add_entry("effects", "effect", (material, "effect"), material.name)
            self._fill_effect(add_element(effect, "profile_COMMON"), material)
            entry = self._add_entry("materials", "material", material, material.name)
            add_element(entry, "instance_effect", url=f"#{effect.get('id')}")
        return self._ids[material]

    def _fill_effect(self, profile: Element, material: Material) -> None:
        textures = dict.fromkeys(material.textures)
        samplers = {texture: self._add_sampler(profile, texture) for texture in textures}
        technique = add_element(profile, "technique", sid="common")

        def fill(parent: Element, texture: Texture | None, *color: float) -> None:
            if texture:
                texcoord = f"UVSET{texture.uv_set}"
                add_element(parent, "texture", texture=samplers[texture], texcoord=texcoord)
            else:
                add_element(parent, "color", as_text([*color, 1][:4], 6))

        is_matte = material.roughness >= 1
        shading = add_element(technique, "lambert" if is_matte else "phong")
        fill(add_element(shading, "emission"), None, *material.emission)
        ambient = (1, 1, 1) if material.texture else material.color
        fill(add_element(shading, "ambient"), None, *ambient)
        fill(add_element(shading, "diffuse"), material.texture, *material.color)
        if not is_matte:
            fill(add_element(shading, "specular"), None, 0.25, 0.25, 0.25)
            shininess = 2 / max(material.roughness, 0.1) ** 4 - 2
            add_element(add_element(shading, "shininess"), "float", as_text([shininess], 6))
        if material.cutout or material.opacity < 1:
            fill(add_element(shading, "transparent", opaque="A_ONE"), material.cutout, 1, 1, 1)
            opacity = as_text([material.opacity], 6)
            add_element(add_element(shading, "transparency"), "float", opacity)
        if material.bump:
            extra = add_element(add_element(technique, "extra"), "technique", profile="FCOLLADA")
            fill(add_element(extra, "bump"), material.bump)

    def _add_sampler(self, profile: Element, texture: Texture) -> str:
        if texture.path not in self._ids:
            image = self._add_entry("images", "image", texture.path, texture.path.stem)
            add_element(image, "init_from", self._references[texture])
        stem = f"{self._ids[texture.path]}-{len(profile)}"
        parameter = add_element(profile, "newparam", sid=f"{stem}-surface")
        surface = add_element(parameter, "surface", type="2D")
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
    input_set = None if channel.kind == "normal" else str(number)
    return Input(semantic, input_set, tuple(names[: values.shape[2]]), values)


def _xml_name(name: str) -> str:
    """Returns a name that the schema accepts: no spaces or signs, and a letter or _ first."""
    name = re.sub(r"[^-.0-9A-Z_a-zÀ-ÖØ-öø-ıΑ-ΡΣ-ώЁ-ЌА-яёぁ-ゔァ-ヺ一-龥가-힣]", "_", name)  # noqa: RUF001
    return name if name[:1].isalpha() else f"_{name}"
