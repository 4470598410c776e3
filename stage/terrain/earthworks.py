"""The cuts and fills of a town's roads and lakes in the terrain object.

They belong to its mesh, so a terrain that is built again is without them.
"""

import numpy as np
from bpy.types import Object

from ...sim.terrain.earthworks import Earthworks
from ..data.meshes import read_attribute, write_attribute

_NATURAL_Z = "natural_z"  # the attribute with a whole terrain's heights from before
_EARTHWORKS = "sensorscape_earthworks"  # of a streamed terrain, as JSON
_LEVELLED_FOR = "sensorscape_levelled_for"


def levelled_for(terrain: Object | None) -> str:
    """Returns the digest of the town for which the terrain is levelled, or ""."""
    return str(terrain.data.get(_LEVELLED_FOR, "")) if terrain else ""


def stored_earthworks(terrain: Object | None) -> Earthworks | None:
    text = terrain and terrain.data.get(_EARTHWORKS)
    return Earthworks.from_json(text) if text else None


def natural_vertices_m(terrain: Object) -> np.ndarray:
    """Returns the vertices of a whole terrain as they were before any earthworks."""
    vertices_m = read_attribute(terrain.data, "position")
    assert vertices_m is not None
    if (heights_m := read_attribute(terrain.data, _NATURAL_Z)) is not None:
        vertices_m[:, 2] = heights_m
    return vertices_m


def set_earthworks(
    terrain: Object, earthworks: Earthworks | None, digest: str, is_streamed: bool
) -> None:
    """Replaces the terrain's earthworks. With None, it gets its own heights back."""
    mesh = terrain.data
    mesh[_LEVELLED_FOR] = digest if earthworks else ""
    if is_streamed:
        mesh[_EARTHWORKS] = earthworks.to_json() if earthworks else ""
        return
    vertices_m = natural_vertices_m(terrain)
    write_attribute(mesh, _NATURAL_Z, vertices_m[:, 2])
    if earthworks:
        vertices_m[:, 2] = earthworks.heights_m(vertices_m)
    write_attribute(mesh, "position", vertices_m)
    mesh.update()
