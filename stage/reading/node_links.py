"""Following the links of a shader node tree, through reroutes and groups."""

from typing import Any

import numpy as np

_MAX_NODES = 2000  # visits: a tree that shares its branches is walked once for each use

Groups = tuple[Any, ...]  # the group nodes around a socket, the outermost first


class UnsupportedNodeError(Exception):
    """Rays cannot reproduce a part of a material. The message says what that depends on."""


class LinkFollower:
    """Walks one material's tree, and gives up on one that is too large."""

    def __init__(self) -> None:
        self._visits = 0

    def coordinates(self, socket: Any, groups: Groups) -> tuple[str, np.ndarray]:
        """Returns the name of a UV map, and the 3×3 matrix that is applied to it."""
        socket, groups = self.source(socket, groups)
        node = socket.node
        if node.type == "TEX_IMAGE" and not socket.is_output:
            return "", np.eye(3)
        if node.type in ("TEX_COORD", "UVMAP") and socket.identifier == "UV":
            return getattr(node, "uv_map", ""), np.eye(3)
        if node.type == "MAPPING" and node.vector_type == "POINT" and socket.is_output:
            vector, location, rotation, scale = node.inputs
            if not any(s.is_linked for s in (location, rotation, scale)):
                matrix = np.array(rotation.default_value.to_matrix()) * scale.default_value
                matrix[:2, 2], matrix[2] = location.default_value[:2], (0, 0, 1)
                uv_map, inner = self.coordinates(vector, groups)
                return uv_map, matrix @ inner
        raise UnsupportedNodeError(f"coordinates from the node '{node.name}'")

    def source(self, socket: Any, groups: Groups) -> tuple[Any, Groups]:
        """Returns the output that feeds an input through reroutes and groups, or the last input."""
        while link := next((k for k in socket.links if k.is_valid and not k.is_muted), None):
            self._visits += 1
            if self._visits > _MAX_NODES:
                raise UnsupportedNodeError(f"more than {_MAX_NODES:,} nodes")
            node, output = link.from_node, link.from_socket
            if node.mute:
                onward = [k.from_socket for k in node.internal_links if k.to_socket == output]
            elif node.type == "REROUTE":
                onward = node.inputs[:]
            elif node.type == "GROUP" and node.node_tree:
                ends = (n for n in node.node_tree.nodes if getattr(n, "is_active_output", False))
                inputs = (inner for end in ends for inner in end.inputs)
                onward = [s for s in inputs if s.identifier == output.identifier]
                groups = (*groups, node)
            elif node.type == "GROUP_INPUT" and groups:
                onward = [s for s in groups[-1].inputs if s.identifier == output.identifier]
                groups = groups[:-1]
            else:
                return output, groups
            if not onward:
                break
            socket = onward[0]
        return socket, groups
