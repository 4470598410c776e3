"""Compares repairing for CFD with Blender's voxel Remesh at the same cell size."""

from pathlib import Path
from typing import Any

import numpy as np
from measuring import Figures, medians, times_in_turn
from simplification import MODELS

import sensorscape
from sensorscape.sim.cfd.repairing import repair
from sensorscape.sim.mesh.distances import distances, triangle_tree
from sensorscape.sim.mesh.textured import TexturedMesh, area_vectors
from sensorscape.stage.cfd.repairing import read_soup

_LAB = ("walls", "tables", "wardrobes", "doors", "windows")
_CASES = {
    "cafe": (["gazebo/cafe"], 0.05),
    "PR2 base": (["gazebo/pr2/meshes/base_v0/base.dae"], 0.004),
    "rover": (["gazebo/mars_rover"], 0.005),
    "lab": ([f"../gaden/cad/MAPIRlab/MAPIRlab_{part}.stl" for part in _LAB], 0.05),
}
_SAMPLES = 100_000


def measure(_seed: int) -> Figures:
    figures: Figures = {}
    for name, (files, cell_m) in _CASES.items():
        figures |= _measure(
            name, [MODELS / file for file in files], sensorscape.CfdSettings(cell_m=cell_m)
        )
    return figures


def _measure(name: str, paths: list[Path], settings: Any) -> Figures:
    import bpy

    from sensorscape.stage.data.meshes import MeshReader, new_mesh

    soup = read_soup(paths, settings, up_axis="z")
    welded = TexturedMesh.of_corners(soup.corners_m)
    obj = bpy.data.objects.new(name, new_mesh(name, welded.vertices, welded.triangles))
    bpy.context.scene.collection.objects.link(obj)
    obj.modifiers.new("Remesh", "REMESH").voxel_size = settings.cell_m

    def remesh() -> Any:
        obj.update_tag()
        return obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).data

    ours_s, theirs_s = times_in_turn(lambda: repair(soup, settings), remesh, rounds=3)
    done, mesh = repair(soup, settings), MeshReader().read(remesh())
    assert mesh
    ours, theirs = done.surface.corners_m, mesh.vertices_m[mesh.triangles].astype(float)
    bpy.data.objects.remove(obj)
    return medians(
        {
            f"{name}: our triangles": len(ours),
            f"  {name}: over Remesh's": len(ours) / len(theirs),
            **{
                f"  {name}: cells {direction}, {tool}": _distance(*pair) / settings.cell_m
                for tool, result in (("ours", ours), ("Remesh", theirs))
                for direction, pair in (
                    ("to the input", (result, soup.corners_m)),
                    ("from the input", (soup.corners_m, result)),
                )
            },
            f"  {name}: our seconds": ours_s,
            f"  {name}: over Remesh's seconds": ours_s / theirs_s,
        }
    )


def _distance(first: np.ndarray, second: np.ndarray) -> float:
    """Returns the mean distance from the first triangles to the second."""
    random, areas = np.random.default_rng(0), np.linalg.norm(area_vectors(first), axis=1)
    chosen = first[random.choice(len(first), _SAMPLES, p=areas / areas.sum())]
    points = (chosen * random.dirichlet(np.ones(3), _SAMPLES)[..., None]).sum(axis=1)
    return float(distances(triangle_tree(second), points).mean())
