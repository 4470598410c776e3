"""Compares our simplifier with pymeshlab and Blender's Decimate. Open3D measures the errors."""

import itertools
import os
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from measuring import Figures, in_new_process
from PIL import Image

from sensorscape.io_collada_simplify.model_files import read_model
from sensorscape.sim.geometry.poses import transform_points
from sensorscape.sim.mesh.simplify.pooling import Part
from sensorscape.sim.mesh.simplify.settings import SimplifySettings
from sensorscape.sim.mesh.simplify.simplifying import simplify
from sensorscape.sim.mesh.textured import (
    Channel,
    TexturedMesh,
    area_vectors,
    diagonal,
    normalised,
)

_DATA = os.environ.get("SENSORSCAPE_TEST_DATA") or Path(__file__).parents[2] / "shared" / "data"
MODELS = Path(_DATA, "collada")
_FILES = {
    "wheel": "pr2_common/base_v0/wheel_h.dae",
    "can": "gazebo/coke_can/meshes/coke_can.dae",
    "rover": "gazebo/mars_rover/meshes/rover.dae",
}
_PERCENTS = (50, 20, 5)
_SAMPLES = 30_000
_ROUNDS = 3


class Result(NamedTuple):
    corners: np.ndarray
    uvs: np.ndarray
    seconds: float = 0.0


def measure_quality(_seed: int) -> Figures:
    cases = list(itertools.product(_FILES, _PERCENTS))
    models = {name: load(name) for name in _FILES}
    jobs = [(models[n][0], len(models[n][0].triangles) * percent // 100) for n, percent in cases]
    results = {
        tool.__name__: in_new_process(_each, tool, jobs) for tool in (ours, meshlab, decimate)
    }
    figures = {}
    for number, (name, percent) in enumerate(cases):
        mesh, texture = models[name]
        figures[f"{name} at {percent} %: triangles wanted"] = float(jobs[number][1])
        for tool, outputs in results.items():
            distance, color = errors(_result(mesh), outputs[number], texture)
            figures[f"  {name} {percent}, {tool}: triangles"] = len(outputs[number].corners)
            figures[f"  {name} {percent}, {tool}: mean distance, %"] = distance
            figures[f"  {name} {percent}, {tool}: colour"] = color
    return figures


def measure_speed(_seed: int) -> Figures:
    """Times simplifying to a tenth of the triangles."""
    jobs = ((ours, 1_000_000), (meshlab, 1_000_000), (ours, 100_000))
    large_s, theirs_s, small_s = np.transpose(
        [[in_new_process(_timed, *job) for job in jobs] for _ in range(_ROUNDS)]
    )
    return {
        "Seconds for a million triangles": float(np.median(large_s)),
        "  pymeshlab's over those": float(np.median(theirs_s / large_s)),
        "  over those for 100,000": float(np.median(large_s / small_s)),
    }


def load(name: str) -> tuple[TexturedMesh, np.ndarray]:
    """Returns a model's welded mesh in world coordinates, and its texture."""
    ((shape, node, matrix),) = read_model(MODELS / _FILES[name]).placed_shapes()
    welded = TexturedMesh.of_corners(transform_points(matrix, shape.mesh.corners))
    (material,) = node.materials
    normals = normalised(shape.mesh.of_kind("normal")[0].values @ np.linalg.inv(matrix[:3, :3]))
    channels = (
        Channel("uv", "UVMap", shape.mesh.of_kind("uv")[0].values[..., :2]),
        Channel("normal", "Normal", normals),
    )
    assert material and material.texture
    texture = np.asarray(Image.open(material.texture.path).convert("RGB"), float)
    return TexturedMesh(welded.vertices, welded.triangles, welded.slots, channels), texture


def bumpy_torus(count: int) -> TexturedMesh:
    """Returns a bumpy torus of about `count` triangles, with two UV seams."""
    rows = round((count / 4) ** 0.5)
    cells = np.indices((2 * rows, rows)).reshape(2, -1).T[:, None]
    steps = (cells + np.array([[0, 0], [1, 0], [1, 1], [0, 0], [1, 1], [0, 1]])).reshape(-1, 3, 2)
    u, v = 2 * np.pi * np.indices((2 * rows, rows)).reshape(2, -1) / [[2 * rows], [rows]]
    thickness = 0.35 + 0.04 * np.sin(9 * u) * np.sin(7 * v) + 0.004 * np.sin(61 * u + 43 * v)
    out = 1 + thickness * np.cos(v)
    vertices = np.column_stack([out * np.cos(u), out * np.sin(u), thickness * np.sin(v)])
    triangles = steps[..., 0] % (2 * rows) * rows + steps[..., 1] % rows
    uvs = Channel("uv", "UVMap", steps / (2 * rows, rows))
    return TexturedMesh(vertices, triangles, np.zeros(len(triangles), int), (uvs,))


def ours(mesh: TexturedMesh, goal: int) -> Result:
    start_s = time.perf_counter()
    (simplified,) = simplify([Part(mesh)], SimplifySettings(triangles=goal))
    return _result(simplified.mesh, time.perf_counter() - start_s)


def meshlab(mesh: TexturedMesh, goal: int) -> Result:
    import pymeshlab

    meshes, uvs = pymeshlab.MeshSet(), _result(mesh).uvs.reshape(-1, 2)
    pairs = np.column_stack([mesh.triangles.ravel(), np.arange(len(uvs))]).reshape(-1, 6)
    with tempfile.TemporaryDirectory() as scratch:  # only a file can give its faces a texture
        Image.new("RGB", (4, 4)).save(Path(scratch, "a.png"))
        Path(scratch, "a.mtl").write_text("newmtl a\nmap_Kd a.png\n")
        with Path(scratch, "a.obj").open("w") as stream:
            np.savetxt(
                stream, mesh.vertices, "v %.9g %.9g %.9g", header="mtllib a.mtl", comments=""
            )
            np.savetxt(stream, uvs, "vt %.9g %.9g", footer="usemtl a", comments="")
            np.savetxt(stream, pairs + 1, "f %d/%d %d/%d %d/%d")
        meshes.load_new_mesh(stream.name)
    start_s = time.perf_counter()
    meshes.meshing_decimation_quadric_edge_collapse_with_texture(targetfacenum=goal)
    seconds, done = time.perf_counter() - start_s, meshes.current_mesh()
    uvs = done.wedge_tex_coord_matrix().reshape(-1, 3, 2)
    return Result(done.vertex_matrix()[done.face_matrix()], uvs, seconds)


def decimate(mesh: TexturedMesh, goal: int) -> Result:
    import bpy

    from sensorscape.stage.data.meshes import new_mesh, read_attribute, write_attribute

    obj = bpy.data.objects.new("Model", new_mesh("Model", mesh.vertices, mesh.triangles))
    write_attribute(obj.data, "UVMap", _result(mesh).uvs.reshape(-1, 2), "CORNER")
    bpy.context.scene.collection.objects.link(obj)
    modifier = obj.modifiers.new("Decimate", "DECIMATE")
    modifier.ratio, modifier.use_collapse_triangulate = goal / len(mesh.triangles), True
    done = obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    points, corners, uvs = (read_attribute(done, n) for n in ("position", ".corner_vert", "UVMap"))
    assert points is not None and uvs is not None
    return Result(points[corners].reshape(-1, 3, 3), uvs.reshape(-1, 3, 2))


def errors(original: Result, simplified: Result, texture: np.ndarray) -> tuple[float, float]:
    """Returns the mean distance in per cent of the diagonal, and the mean 8-bit colour error."""
    import open3d

    random, found = np.random.default_rng(0), []
    for source, target in ((original, simplified), (simplified, original)):
        areas = np.linalg.norm(area_vectors(source.corners.astype(float)), axis=1)
        chosen = random.choice(len(areas), _SAMPLES, p=areas / areas.sum())
        weights = random.dirichlet(np.ones(3), _SAMPLES)[..., None]
        points, uvs = ((values[chosen] * weights).sum(axis=1) for values in source[:2])
        scene: Any = open3d.t.geometry.RaycastingScene()
        corners = target.corners.reshape(-1, 3)
        scene.add_triangles(
            corners.astype("f4"), np.arange(len(corners), dtype="u4").reshape(-1, 3)
        )
        hits = {k: v.numpy() for k, v in scene.compute_closest_points(points.astype("f4")).items()}
        weights = np.column_stack([1 - hits["primitive_uvs"].sum(axis=1), hits["primitive_uvs"]])
        their_uvs = (target.uvs[hits["primitive_ids"]] * weights[..., None]).sum(axis=1)
        distance = np.linalg.norm(hits["points"] - points, axis=1).mean()
        color = np.abs(_colors(texture, uvs) - _colors(texture, their_uvs)).mean()
        found.append((100 * distance / diagonal([original.corners]), color))
    distance, color = np.mean(found, axis=0)
    return float(distance), float(color)


def _colors(texture: np.ndarray, uvs: np.ndarray) -> np.ndarray:
    """Samples a repeating texture bilinearly."""
    height, width, _ = texture.shape
    places = np.nan_to_num(uvs) * (width, -height) - 0.5
    (x, y), (across, down) = np.floor(places).astype(int).T, (places % 1).T[..., None]
    return np.asarray(
        sum(
            texture[(y + j) % height, (x + i) % width] * abs(1 - i - across) * abs(1 - j - down)
            for i, j in itertools.product((0, 1), (0, 1))
        )
    )


def _result(mesh: TexturedMesh, seconds: float = 0.0) -> Result:
    return Result(mesh.corners, mesh.of_kind("uv")[0].values, seconds)


def _each(tool: Any, jobs: list[tuple[TexturedMesh, int]]) -> list[Result]:
    return [tool(*job) for job in jobs]


def _timed(tool: Any, count: int) -> float:
    tool(bumpy_torus(10_000), 1000)  # loads what is compiled
    mesh = bumpy_torus(count)
    return float(tool(mesh, len(mesh.triangles) // 10).seconds)
