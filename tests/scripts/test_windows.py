"""What goes wrong only on Windows. `scripts/test_under_wine.sh` runs these tests there."""

import json
import os
import signal
import subprocess
import sys
import zipfile
from contextlib import ExitStack, suppress

import psutil
import pytest

from sensorscape.scripts import wheels

from support import files_in
from support.commands import facts_of
from support.plugins import ALTIMETER, ALTIMETER_SCENARIO
from support.serving import eventually

IS_WINDOWS = sys.platform == "win32"
OWN_CONSOLE = (
    {"creationflags": subprocess.CREATE_NO_WINDOW} if IS_WINDOWS else {"start_new_session": True}
)

SAVE_AND_IMPORT = """
import sys, traceback
sys.stderr = open("errors.txt", "w", encoding="utf-8")
import bpy
import sensorscape as ss

assert sys.platform != "win32" or sys.stdout.isatty()
bpy.ops.export_scene.gltf(filepath="куб.glb")
ss.save_blend("сцена.blend")
ss.import_model("куб.glb")
assert sum(obj.type == "MESH" for obj in bpy.data.objects) == 2
print("The console still works.", flush=True)
"""

EMBREE_AND_THEN_CYCLES = """
from sensorscape.sim.backends.embree import library
assert library.device(1)
import bpy, os
scene = bpy.context.scene
scene.render.engine, scene.render.resolution_percentage = "CYCLES", 1
scene.cycles.samples, scene.cycles.use_denoising = 1, False
scene.render.filepath = os.path.abspath("cube.png")
bpy.ops.render.render(write_still=True)
"""

# Windows sends Ctrl+C only within a console, so this joins that of the given process.
PRESS_CTRL_C = """
import ctypes, sys
kernel = ctypes.windll.kernel32
kernel.FreeConsole()
assert kernel.AttachConsole(int(sys.argv[1])) and kernel.SetConsoleCtrlHandler(None, True)
assert kernel.GenerateConsoleCtrlEvent(0, 0)
"""

CHECK_STDIN = """
import os, stat
assert not stat.S_ISFIFO(os.fstat(0).st_mode)
"""

HANG_WITH_THE_GIL = """
import ctypes, os, pathlib, sys
pathlib.Path(f"stuck-{os.getpid()}").touch()
if sys.platform == "win32":
    ctypes.PyDLL("kernel32").Sleep(600_000)
ctypes.PyDLL(None).sleep(600)
"""


def altimeter_that_runs(code):
    return ALTIMETER.replace("_time_s, world", f"exec({code!r}); _time_s, world")


def press_ctrl_c(process):
    if IS_WINDOWS:
        subprocess.run([sys.executable, "-c", PRESS_CTRL_C, str(process.pid)], check=True)
    else:
        os.killpg(process.pid, signal.SIGINT)


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return not process.is_running() or (not IS_WINDOWS and process.status() == "zombie")
    return True


@pytest.fixture
def scenario(tmp_path, monkeypatch):
    monkeypatch.setenv("SENSORSCAPE_PLUGINS", str(tmp_path / "altimeter.py"))
    (tmp_path / "scenario.toml").write_text(ALTIMETER_SCENARIO)
    return tmp_path / "scenario.toml"


def test_saving_and_importing_gltf_work_in_a_console(tmp_path):
    (tmp_path / "script.py").write_text(SAVE_AND_IMPORT, "utf-8")
    status = subprocess.call([sys.executable, "script.py"], cwd=tmp_path, **OWN_CONSOLE)
    errors = (tmp_path / "errors.txt").read_text("utf-8")
    assert status == 0 and "Traceback" not in errors, errors
    assert (tmp_path / "сцена.blend").is_file()


def test_blender_loads_and_renders_after_embree(tmp_path):
    subprocess.run([sys.executable, "-c", EMBREE_AND_THEN_CYCLES], cwd=tmp_path, check=True)
    assert (tmp_path / "cube.png").is_file()


def test_libraries_in_a_worker_do_not_share_the_pipe_that_it_waits_on(scenario, tmp_path):
    """Windows would block them while they load. Wine does not, so this looks for the cause."""
    (tmp_path / "altimeter.py").write_text(altimeter_that_runs(CHECK_STDIN))
    facts = facts_of("run", scenario, "--out", tmp_path / "out", "--workers=1")
    assert facts["complete"] and facts["samples_written"] == 10


def test_a_wheels_libraries_are_unpacked_beside_its_module(tmp_path, monkeypatch):
    monkeypatch.setenv("SENSORSCAPE_CACHE", str(tmp_path / "cache"))
    with zipfile.ZipFile(path := tmp_path / "solid-1-cp313-cp313-win_amd64.whl", "w") as wheel:
        wheel.mkdir("solid-1.data/platlib")
        wheel.writestr("solid-1.data/platlib/runtime.dll", "library")
        wheel.writestr("solid.pyd", "module")
    found = {str(name): data for name, data in files_in(wheels._unpacked([path])).items()}
    assert found == {"runtime.dll": b"library", "solid.pyd": b"module"}


@pytest.mark.parametrize("end", [press_ctrl_c, subprocess.Popen.kill])
def test_ending_a_run_ends_a_worker_that_hangs(scenario, tmp_path, end):
    (tmp_path / "altimeter.py").write_text(altimeter_that_runs(HANG_WITH_THE_GIL))
    command = [sys.executable, "-m", "sensorscape", "run", scenario, "--out=out", "--workers=1"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    run = subprocess.Popen([*command, "--json"], cwd=tmp_path, **pipes, **OWN_CONSOLE)
    with run, ExitStack() as cleanup:
        cleanup.callback(run.kill)
        (mark,) = eventually(lambda: list(tmp_path.glob("stuck-*")), 300)
        worker = psutil.Process(int(mark.name.removeprefix("stuck-")))
        cleanup.callback(lambda: has_ended(worker) or worker.kill())
        end(run)
        output, errors = run.communicate(timeout=60)
        eventually(lambda: has_ended(worker))
    if end is press_ctrl_c:
        assert run.returncode == 1 and json.loads(output)["error"].startswith("Interrupted")
        assert "Traceback" not in errors and not list(tmp_path.rglob("*.partial"))
