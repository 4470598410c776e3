"""Writes small COLLADA files with known contents, and reads any with assimp and pycollada."""

import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

SQUARE = [[0, 0, 0], [2, 0, 0], [2, 1, 0], [0, 1, 0]]
VERTEX = '<input semantic="VERTEX" source="#v" offset="0"/>'
TRIANGLES = f'<triangles count="2" material="m">{VERTEX}<p>0 1 2 0 2 3</p></triangles>'
BINDING = """<bind_material><technique_common>
<instance_material symbol="m" target="#paint"/></technique_common></bind_material>"""
INSTANCE = f'<instance_geometry url="#g">{BINDING}</instance_geometry>'


def spaced(values):
    return " ".join(map(str, np.ravel(values).tolist()))


def source(name, rows, names="XYZ"):
    params = "".join(f'<param name="{param}" type="float"/>' for param in names)
    return f"""<source id="{name}">
<float_array id="{name}-a" count="{np.size(rows)}">{spaced(rows)}</float_array><technique_common>
<accessor source="#{name}-a" count="{len(rows)}" stride="{len(names)}">{params}</accessor>
</technique_common></source>"""


def dae(
    points=SQUARE, lists=TRIANGLES, nodes=None, up="Z_UP", unit=1, image="", more="", sources=""
):
    """Returns the text of a document. With `image`, its material is textured."""
    diffuse = '<texture texture="i" texcoord="T"/>' if image else "<color>1 0.5 0 1</color>"
    images = (
        f'<library_images><image id="i"><init_from>{image}</init_from></image></library_images>'
    )
    return f"""<?xml version="1.0" encoding="utf-8"?>
<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
<asset><unit meter="{unit}"/><up_axis>{up}</up_axis></asset>{images if image else ""}
<library_effects><effect id="e"><profile_COMMON><technique sid="t"><lambert>
<diffuse>{diffuse}</diffuse></lambert></technique></profile_COMMON></effect></library_effects>
<library_materials><material id="paint"><instance_effect url="#e"/></material></library_materials>
<library_geometries><geometry id="g"><mesh>{source("p", points)}{sources}
<vertices id="v"><input semantic="POSITION" source="#p"/></vertices>
{lists}</mesh></geometry></library_geometries>{more}
<library_visual_scenes><visual_scene id="s">{nodes or f'<node id="n">{INSTANCE}</node>'}
</visual_scene></library_visual_scenes><scene><instance_visual_scene url="#s"/></scene></COLLADA>"""


def write_dae(path, text=None, **parts):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text or dae(**parts), "utf-8")
    return path


def grid(side):
    """Returns the points and triangles of a unit square."""
    points = np.indices((side + 1, side + 1, 1)).reshape(3, -1).T / side
    first = (np.arange(side)[:, None] * (side + 1) + np.arange(side)).reshape(-1, 1)
    return points, (first + np.array([0, side + 1, side + 2, 0, side + 2, 1])).reshape(-1, 3)


def hill(side=10, extra=""):
    """Returns arguments for `dae` that make a textured mesh of 2 side² triangles."""
    points, triangles = grid(side)
    points[:, 2] = 0.2 * np.sin(3 * points[:, 0]) * np.sin(3 * points[:, 1])
    uv = '<input semantic="TEXCOORD" source="#uv" offset="0" set="0"/>'
    lists = f'<triangles count="{len(triangles)}" material="m">{VERTEX}{uv}'
    lists += f"<p>{spaced(triangles)}</p></triangles>"
    return {"points": points, "lists": lists + extra, "sources": source("uv", points[:, :2], "ST")}


def write_picture(path, color=(200, 30, 30)):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGBA" if len(color) == 4 else "RGB", (4, 4), color).save(path)
    return path


def listed_files(models):
    """Returns the expected figures of each model. Where one is missing, assimp's is used."""
    files = json.loads((models / "expected.json").read_text("utf-8"))["files"]
    for facts in files.values():
        facts["triangles"] = facts["triangles"] or facts["readers"]["assimp"]["triangles"]
        facts["bbox_m_zup"] = facts["bbox_m_zup"] or facts["readers"]["assimp"]["bbox"]
    return files


def by_assimp(path):
    """Returns the triangles' corners with z up, and the textures that the file names."""
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "a.obj")
        subprocess.run(
            ["assimp", "export", path, out, "-tri", "-ptv"], check=True, capture_output=True
        )
        rows = [
            line.split() for line in out.read_text(errors="replace").splitlines() if line.strip()
        ]
        materials = out.with_suffix(".mtl").read_text(errors="replace").splitlines()
    points = np.array([row[1:4] for row in rows if row[0] == "v"], float)[:, [0, 2, 1]] * (1, -1, 1)
    faces = [[int(corner.split("/")[0]) - 1 for corner in row[1:]] for row in rows if row[0] == "f"]
    return points[faces], {line[7:] for line in materials if line.startswith("map_Kd ")}


def by_pycollada(collada, path, **options):
    """Returns the number of triangles, and the number of images whose files exist."""
    document, count = collada.Collada(str(path), **options), 0
    skins = (skin.geometry for skin in document.scene.objects("controller"))
    for geometry in (*document.scene.objects("geometry"), *skins):
        for primitive in geometry.primitives():
            if not isinstance(primitive, collada.lineset.BoundLineSet):
                count += len(
                    primitive.triangleset() if hasattr(primitive, "triangleset") else primitive
                )
    return count, sum((path.parent / image.path).is_file() for image in document.images)
