"""Makes boxes and rooms of loose triangles, and checks surfaces with outside programs."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np

from sensorscape import CfdSettings
from sensorscape.sim.cfd.repairing import repair
from sensorscape.sim.cfd.soups import PlacedTriangles, Soup
from sensorscape.sim.mesh import solids
from sensorscape.sim.mesh.stl import binary_stl

from .collada import grid


def box(size, at=(0, 0, 0)):
    """Returns the triangles of a box. Its faces are the top, the bottom, +x, -x, +y and -y."""
    return solids.box(np.array(size, float)).corners + at


def fine_box(side=8):
    """Returns a unit cube of many triangles."""
    points, triangles = grid(side)
    top = points[triangles] + (-0.5, -0.5, 0.5)
    return np.vstack([np.roll(top * (1, s, s), axis, axis=2) for axis in range(3) for s in (1, -1)])


def room():
    """Returns a room of 4 × 2 × 1.6 m, with a crate, and with openings in its end walls."""
    return {
        "room": box((4, 2, 1.6), (2, 1, 0.8))[:, ::-1],
        "crate": box((0.4, 0.4, 0.5), (2, 0.4, 0.25)),
        "Inlet 1": box((0, 1.2, 1), (0, 1, 0.8))[4:6],
        "outlet": box((0, 1.2, 1), (4, 1, 0.8))[6:8],
    }


def repaired(named, **settings):
    named = named if isinstance(named, dict) else {"model": named}
    parts = [
        PlacedTriangles(corners, np.eye(4)[None, :3], (name,)) for name, corners in named.items()
    ]
    return repair(Soup.of(parts, keeps_foliage=False), CfdSettings(**settings))


def check_by_judges(corners, open3d):
    """OpenFOAM and Open3D must both find it closed, manifold and free of self-intersections."""
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "a.stl").write_bytes(binary_stl(corners))
        command = ["surfaceCheck", "-checkSelfIntersection", "a.stl"]
        output = subprocess.run(command, cwd=scratch, capture_output=True, text=True).stdout
    for verdict in ("is closed", "is not self-intersecting", "has no illegal triangles"):
        assert f"Surface {verdict}" in output, output
    points, triangles = np.unique(corners.reshape(-1, 3), axis=0, return_inverse=True)
    mesh = open3d.geometry.TriangleMesh(
        open3d.utility.Vector3dVector(1000 * points / np.ptp(points, axis=0).max()),
        open3d.utility.Vector3iVector(triangles.reshape(-1, 3)),
    )
    assert mesh.is_watertight() and mesh.is_orientable()
