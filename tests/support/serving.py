"""Runs a real server process on loopback for the tests."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager
from types import SimpleNamespace

import sensorscape as ss

from .gas import write_logs

SCENARIO = """
ideal = true

[[gas]]
name = "leak"
logs = "logs"
look = "puffs"

[[rig]]
name = "cart"
waypoints_m = [[0, 0, 1], [100, 0, 1]]
speed_m_s = 2
lidar = [{ name = "top" }]
camera = [
    { name = "left", offset_m = [0, 0.2, 0], size_px = [64, 48], renderer = "preview" },
    { name = "right", offset_m = [0, -0.2, 0], size_px = [64, 48], renderer = "preview" },
]
imu = [{ name = "imu", rate_hz = 48 }]
gnss = [{ name = "gps" }]
pid = [{ name = "nose" }]
anemometer = [{ name = "wind" }]
"""


def write_scenario(folder):
    write_logs(folder / "logs")
    (folder / "a.toml").write_text("origin_lonlat = [10, 60]" + SCENARIO)
    return folder / "a.toml"


@contextmanager
def serving(*arguments):
    command = [sys.executable, "-P", "-m", "sensorscape", "serve", "--port=0", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stdin=subprocess.DEVNULL) as process:
        try:
            address = json.loads(process.stdout.readline())
            yield SimpleNamespace(
                **address, pid=process.pid, connect=lambda: ss.connect(**address, timeout_s=120)
            )
            process.terminate()
            assert process.wait(20) == 0
        finally:
            process.kill()


def eventually(condition, timeout_s=30):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result
