"""Commands that are interrupted or killed. Each signals itself at a chosen place."""

import json
import os
import signal
import subprocess
import sys

import pytest

import sensorscape as ss

from support import files_in
from support.commands import facts_of

pytestmark = pytest.mark.blender

SCENARIO = """
duration_s = 1
[[rig]]
name = "cart"
waypoints_m = [[0, 0, 0], [1, 0, 0]]
gnss = [{ name = "gps" }]
"""
PROGRAM = """
import os, signal, sys
from sensorscape.scripts import cli, stopping

def send(*_):
    signal.raise_signal(signal.{name})

signal.signal(signal.SIGINT, signal.default_int_handler)
{setup}
try:
    cli.entry_point()
finally:
    globals().pop("bpy", None)  # bpy 4.5 hangs on exit while a handler's module refers to it
"""
IN_HANDLER = "import bpy; bpy.app.handlers.{}.append(bpy.app.handlers.persistent(send))"
IN_DRIVER = """
import bpy

@bpy.app.handlers.persistent
def add_driver(*_):
    bpy.context.preferences.filepaths.use_scripts_auto_execute = True
    bpy.app.driver_namespace["send"] = send
    bpy.context.scene.driver_add("gravity", 2).driver.expression = "send()"
    bpy.context.view_layer.update()

bpy.app.handlers.load_factory_startup_post.append(add_driver)
"""


@pytest.fixture
def scenario(tmp_path):
    (tmp_path / "scenario.toml").write_text(f"origin_lonlat = [10, 60]\n{SCENARIO}")
    return tmp_path / "scenario.toml"


def signalled(name, setup, *arguments):
    program = PROGRAM.format(name=name, setup=setup)
    command = [sys.executable, "-P", "-c", program, *map(str, arguments), "--json"]
    # This process's bpy sets OCIO, which `import bpy` in a setup would print before the JSON.
    environment = {key: value for key, value in os.environ.items() if key != "OCIO"}
    return subprocess.run(command, capture_output=True, text=True, timeout=120, env=environment)


def assert_stopped(result):
    assert result.returncode == 1 and "Traceback" not in result.stderr, result.stderr
    assert json.loads(result.stdout)["error"].startswith("Interrupted")
    assert result.stderr.splitlines()[-1].startswith("error: Interrupted")


@pytest.mark.parametrize(
    ("name", "setup"),
    [("SIGINT", IN_HANDLER.format("save_pre")), ("SIGTERM", IN_DRIVER)],
    ids=["handler", "driver"],
)
def test_an_interrupt_that_blender_drops_stops_build_and_spares_its_target(
    scenario, tmp_path, name, setup
):
    (tmp_path / "site.blend").write_text("earlier")
    before = files_in(tmp_path)
    assert_stopped(signalled(name, setup, "build", scenario, "--out", tmp_path / "site.blend"))
    assert files_in(tmp_path) == before


def test_an_interrupted_overwrite_keeps_the_earlier_recording(scenario, tmp_path):
    facts_of("run", scenario, "--out", tmp_path / "out")
    before, setup = files_in(tmp_path), IN_HANDLER.format("frame_change_post")
    flags = "--out", tmp_path / "out", "--overwrite"
    assert_stopped(signalled("SIGTERM", setup, "run", scenario, *flags))
    assert files_in(tmp_path) == before


def test_a_command_that_is_stuck_in_c_ends_all_the_same(tmp_path):
    setup = """
import ctypes
from sensorscape.scripts.commands import verify
stopping._GRACE_S = 0.1
shell = f"kill -TERM {os.getpid()}; while kill -0 {os.getpid()}; do sleep 0.1; done"
verify.execute = lambda _: ctypes.CDLL(None).system(f"exec >/dev/null 2>&1; {shell}".encode())
"""
    assert_stopped(signalled("SIGTERM", setup, "verify", tmp_path))


def test_the_next_run_removes_what_a_killed_command_has_left(tmp_path):
    (leak := tmp_path / "leak.toml").write_text("duration_s = 2")
    setup = "from sensorscape.sim.base.progress import ProgressLine; ProgressLine.show = send"
    killed = signalled("SIGKILL", setup, "gas", "simulate", leak, "--out", tmp_path / "logs")
    assert killed.returncode == -signal.SIGKILL and list(tmp_path.glob(".*.partial"))
    ss.simulate_leak(ss.load_leak(leak), tmp_path / "logs")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["leak.toml", "logs"]


def test_building_again_keeps_the_earlier_file_as_a_backup(scenario, tmp_path):
    (tmp_path / "site.blend").write_text("earlier")
    facts_of("build", scenario, "--out", tmp_path / "site.blend")
    assert (tmp_path / "site.blend1").read_text() == "earlier"
    assert {path.suffix for path in tmp_path.iterdir()} == {".toml", ".blend", ".blend1"}
