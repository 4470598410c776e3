"""The node groups that draw facades and roofs. They need no image."""

from typing import Any

import bpy

from ..data.nodes import add_math, add_node, add_vector_math, node_output

FACADE = "facade"  # the attribute with `BuildingMesh.facade`

# The length and height in metres of a brick, board or tile, the width of its joints, and how much
# darker or lighter those are.
_COURSES = {
    "brick": (0.25, 0.08, 0.006, 1.35),
    "stone": (0.9, 0.45, 0.01, 0.6),
    "concrete": (3.0, 1.5, 0.012, 0.6),
    "wood": (4.0, 0.16, 0.008, 0.45),
    "metal": (0.3, 40.0, 0.015, 0.65),
    "tiles": (0.25, 0.2, 0.014, 0.5),
    "slate": (0.3, 0.15, 0.006, 0.55),
    "sheet": (0.6, 40.0, 0.02, 0.6),
    "copper": (0.6, 40.0, 0.02, 0.65),
    "glazing": (1.0, 1.0, 0.03, 2.0),
}
_ROUGHNESS = {"metal": 0.5, "sheet": 0.55, "copper": 0.6, "glass": 0.3, "glazing": 0.1}
# Half a window's width in bays, and half its height in storeys.
_WINDOWS = {"glass": (0.49, 0.44), "concrete": (0.4, 0.24), "metal": (0.36, 0.15)}
_USUAL_WINDOW = (0.21, 0.25)
_SHOP_WINDOW, _DOOR = (0.37, 0.33), (0.2, 0.38)
_FRAME = 0.02  # in bays and in storeys
_SHOPS_FROM = 4  # storeys


def surface_group(kind: str, has_windows: bool) -> Any:
    """Returns the group that turns a Color into the Color and Roughness of a wall or a roof."""
    name = f"Sensorscape {kind}"
    if (tree := bpy.data.node_groups.get(name)) and tree.type == "SHADER":
        return tree
    tree = bpy.data.node_groups.new(name, "ShaderNodeTree")
    tree.interface.new_socket("Color", in_out="INPUT", socket_type="NodeSocketColor")
    tree.interface.new_socket("Color", in_out="OUTPUT", socket_type="NodeSocketColor")
    tree.interface.new_socket("Roughness", in_out="OUTPUT", socket_type="NodeSocketFloat")
    nodes, roughness = Shading(tree), _ROUGHNESS.get(kind, 0.9)
    color = _weathered(nodes, node_output(tree, "NodeGroupInput"), kind)
    if has_windows:
        color, is_glass = _with_windows(nodes, color, kind)
        roughness = nodes.between(roughness, 0.04, is_glass)
    add_node(tree, "NodeGroupOutput", {0: color, 1: roughness})
    return tree


class Shading:
    """Adds the nodes for arithmetic to a tree. A mask is 1 where it holds, and else 0."""

    def __init__(self, tree: Any) -> None:
        self.tree = tree

    def math(self, operation: str, *operands: Any) -> Any:
        return add_math(self.tree, operation, *operands)

    def all_of(self, first: Any, *others: Any) -> Any:
        return self.math("MULTIPLY", first, self.all_of(*others)) if others else first

    def near(self, value: Any, middle: Any, reach: Any) -> Any:
        return self.math("COMPARE", value, middle, reach)

    def between(self, start: Any, end: Any, share: Any) -> Any:
        return self.math("MULTIPLY_ADD", self.math("SUBTRACT", end, start), share, start)

    def painted(self, color: Any, paint: Any, mask: Any) -> Any:
        paint = (*paint, 1) if isinstance(paint, tuple) else paint
        color = (*color, 1) if isinstance(color, tuple) else color
        inputs = {0: mask, 6: color, 7: paint}
        return add_node(self.tree, "ShaderNodeMix", inputs, data_type="RGBA").outputs[2]

    def scaled(self, color: Any, factor: Any) -> Any:
        inputs = {0: color, "Scale": factor}
        return node_output(self.tree, "ShaderNodeVectorMath", inputs, operation="SCALE")

    def noise(self, position: Any, per_m: float, low: float, high: float) -> Any:
        inputs = {"Vector": position, "Scale": per_m, "Detail": 3.0, "Roughness": 0.65}
        return self.between(low, high, node_output(self.tree, "ShaderNodeTexNoise", inputs))

    def courses(
        self, place: Any, length_m: float, height_m: float, joint_m: float, shade: float
    ) -> Any:
        """Returns the brightness of bricks or slabs in rows, and `shade` in their joints."""
        inputs = {
            "Vector": place, "Color1": (0.85,) * 4, "Color2": (1.1,) * 4, "Mortar": (shade,) * 4,
            "Scale": 1.0, "Mortar Size": joint_m, "Brick Width": length_m, "Row Height": height_m,
        }  # fmt: skip
        return node_output(self.tree, "ShaderNodeTexBrick", inputs)

    def split(self, vector: Any) -> Any:
        return add_node(self.tree, "ShaderNodeSeparateXYZ", {0: vector}).outputs

    def joined(self, *values: Any) -> Any:
        return node_output(self.tree, "ShaderNodeCombineXYZ", dict(enumerate(values)))


def _weathered(nodes: Shading, color: Any, kind: str) -> Any:
    tree = nodes.tree
    position = add_node(tree, "ShaderNodeTexCoord").outputs["Object"]  # always in metres
    color = nodes.scaled(color, nodes.noise(position, 0.35, 0.68, 1.3))
    if kind not in _COURSES:
        return color
    normal = add_node(tree, "ShaderNodeNewGeometry").outputs["True Normal"]
    # Tilted a little, so that a level roof has a direction too.
    level = add_vector_math(tree, "CROSS_PRODUCT", (0, 1e-3, 1), normal)
    along = add_vector_math(
        tree, "DOT_PRODUCT", position, add_vector_math(tree, "NORMALIZE", level)
    )
    on_wall = nodes.joined(along, nodes.math("ADD", nodes.split(position)[2], 1.013))
    return nodes.scaled(color, nodes.courses(on_wall, *_COURSES[kind]))


def _with_windows(nodes: Shading, wall: Any, kind: str) -> tuple[Any, Any]:
    """Returns the colour with a plinth, cornices, windows and doors, and the mask of the glass."""
    math, tree = nodes.math, nodes.tree
    facade = add_node(tree, "ShaderNodeAttribute", attribute_name=FACADE).outputs["Vector"]
    bays, storeys, rows = nodes.split(facade)
    x, y = math("FRACT", bays), math("FRACT", storeys)
    own = add_node(tree, "ShaderNodeObjectInfo").outputs["Random"]
    facing = nodes.split(add_node(tree, "ShaderNodeNewGeometry").outputs["True Normal"])[0]
    salt = math("ADD", own, math("ROUND", math("MULTIPLY", facing, 1.7)))
    cell = nodes.joined(math("FLOOR", bays), math("FLOOR", storeys), salt)
    chance = node_output(tree, "ShaderNodeTexWhiteNoise", {"Vector": cell})

    has_rows = math("GREATER_THAN", rows, 0.5)
    is_ground_floor = math("LESS_THAN", storeys, 1)
    is_tall = math("GREATER_THAN", rows, _SHOPS_FROM - 0.5)
    is_shop = nodes.all_of(is_ground_floor, is_tall, float(kind != "glass"))
    is_door = nodes.all_of(is_ground_floor, math("LESS_THAN", chance, 0.13))
    width, height = _WINDOWS.get(kind, _USUAL_WINDOW)
    if kind not in _WINDOWS:
        width = math("MULTIPLY", width, nodes.between(0.85, 1.25, own))
    half_x, half_y, middle = (
        nodes.between(nodes.between(usual, shop, is_shop), door, is_door)
        for usual, shop, door in zip(
            (width, height, 0.55), (*_SHOP_WINDOW, 0.5), (*_DOOR, 0.38), strict=True
        )
    )
    is_inside = nodes.all_of(math("GREATER_THAN", storeys, 0), math("LESS_THAN", storeys, rows))

    def opening(inset: float) -> Any:
        across = nodes.near(x, 0.5, math("SUBTRACT", half_x, inset))
        return nodes.all_of(
            is_inside, across, nodes.near(y, middle, math("SUBTRACT", half_y, inset))
        )

    is_plinth = nodes.all_of(has_rows, math("LESS_THAN", storeys, 0.14))
    bands = math("ADD", nodes.near(storeys, 1, 0.03), nodes.near(storeys, rows, 0.05))
    wall = nodes.scaled(wall, nodes.between(1, 0.72, nodes.all_of(bands, is_tall)))
    wall = nodes.painted(wall, (0.16, 0.155, 0.15), math("MULTIPLY", is_plinth, 0.8))
    is_dark = math("MAXIMUM", is_shop, float(kind in _WINDOWS))
    frame = nodes.painted((0.7, 0.69, 0.66), (0.06, 0.06, 0.065), is_dark)
    # A shadow under the lintel makes the window look set into the wall.
    is_shaded = math("GREATER_THAN", math("SUBTRACT", y, middle), math("SUBTRACT", half_y, 0.035))
    frame = nodes.scaled(frame, nodes.between(1, 0.25, is_shaded))
    is_pane = nodes.all_of(opening(_FRAME), math("SUBTRACT", 1, nodes.near(x, 0.5, _FRAME / 2)))
    room = nodes.painted((0.012, 0.017, 0.024), (0.17, 0.17, 0.16), math("POWER", chance, 5))
    room = nodes.painted(room, wall, 0.55) if kind == "glass" else room
    pane = nodes.painted(room, (0.09, 0.045, 0.022), is_door)
    color = nodes.painted(nodes.painted(wall, frame, opening(0)), pane, is_pane)
    return color, nodes.all_of(is_pane, math("SUBTRACT", 1, is_door))
