"""The rules of docs/architecture.md, and the lists that must follow the source."""

import ast
import importlib.util
import subprocess
import sys
import tomllib

import pytest

import sensorscape

from support import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
LEVELS = {
    "operators": 4, "panels": 4, "scripts": 4,
    "remote": 3, "stage": 2, "io_collada_simplify": 1, "sim": 0,
}  # fmt: skip
SOURCES = sorted(path for part in LEVELS for path in (ROOT / part).rglob("*.py"))
BLENDER_MODULES = {"bpy", "bmesh", "mathutils", "_cycles", "openvdb", "OpenImageIO"}
# They ask Blender about itself, and never touch a scene.
SCRIPTS_THAT_MAY_IMPORT_BPY = {"environment.py", "blender_command.py", "doctor.py"}


def imports_of(path):
    """Full names, with relative ones resolved below 'own'."""
    package = ".".join(["own", *path.parent.relative_to(ROOT).parts])
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{base}.{alias.name}" for alias in node.names)


def test_imports_are_relative_and_point_down():
    faults = []
    for path in SOURCES:
        part = path.relative_to(ROOT).parts[0]
        for name in imports_of(path):
            top, *inner = name.split(".")
            upward = top == "own" and inner[0] != part and LEVELS[inner[0]] >= LEVELS[part]
            if top == "sensorscape" or upward:
                faults.append(f"{path} imports {name}")
    assert not faults


def test_only_the_blender_layers_import_blender():
    faults = [
        path
        for path in SOURCES
        if path.relative_to(ROOT).parts[0] not in ("stage", "operators", "panels")
        and path.name not in SCRIPTS_THAT_MAY_IMPORT_BPY
        and BLENDER_MODULES & {name.split(".")[0] for name in imports_of(path)}
    ]
    assert not faults


def test_reading_recordings_loads_neither_blender_nor_numba():
    code = "import sensorscape, sys; sensorscape.open_recording; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-P", "-c", code], text=True).split()
    assert "sensorscape.sim.recording.reader" in loaded
    assert not {"bpy", "numba"} & set(loaded)


def test_every_package_is_listed_for_the_wheel_and_the_extension():
    found = {".".join(["sensorscape", *path.parent.relative_to(ROOT).parts]) for path in SOURCES}
    assert set(PROJECT["tool"]["setuptools"]["packages"]) == {"sensorscape", *found}


def test_the_manifest_has_the_package_version():
    manifest = tomllib.loads((ROOT / "blender_manifest.toml").read_text())
    assert manifest["version"] == sensorscape.__version__


@pytest.mark.blender
def test_every_public_name_loads():
    assert all(getattr(sensorscape, name) is not None for name in sensorscape.__all__)
