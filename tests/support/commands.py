"""Runs the command line as a user's shell does."""

import json
import subprocess
import sys

from .rasters import ramp, write_raster

SMALL_SCENARIO = """
seed = 3
duration_s = 0.2

[terrain]
elevation = "heights.tif"

[[vegetation]]
name = "forest"
density = 0.2
models = [{ asset = "pine" }]

[[rig]]
name = "cart"
waypoints_m = [[-5, 0, 2], [5, 0, 2]]
above_ground = true

[[rig.lidar]]
name = "top"
"""


def write_small_scenario(folder, text=SMALL_SCENARIO):
    write_raster(folder / "heights.tif", ramp() / 10, cell=2)
    (folder / "scenario.toml").write_text(text)
    return folder / "scenario.toml"


def sensorscape(*arguments, **options):
    command = [sys.executable, "-P", "-m", "sensorscape", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=600, **options)


def facts_of(*arguments, **options):
    """Runs a command that must succeed, and reads all of its output as one JSON object."""
    result = sensorscape(*arguments, "--json", **options)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)
