"""A robot finds a gas leak, in a closed loop with a live server.

    python examples/find_gas_source.py NEW_FOLDER

It surges upwind while it smells gas, and casts across the wind, ever wider, while it does not.
"""

import json
import math
import subprocess
import sys
from pathlib import Path
from typing import Any

import sensorscape as ss

SOURCE_M = (2.0, 1.0, 0.5)
SCENARIO = """
[[gas]]
name = "leak"
logs = "leak"
look = "puffs"
start_s = 15  # when the plume has crossed the field

[[rig]]
name = "robot"
waypoints_m = [[9, -1.5, 0.5]]
pid = [{ name = "nose", noise_ppm = 0.01 }]
anemometer = [{ name = "vane", frame = "world", own_motion = false, noise_deg = 5 }]
"""
SMELL_PPM, SPEED_M_S, TICK_S = 0.5, 0.8, 0.2
LOST_AFTER_S = 8


def search(app: Any) -> tuple[float, float]:
    """Gives the place at which it last smelt gas."""
    robot, nose, vane = app.rigs["robot"], app.sensors["robot/nose"], app.sensors["robot/vane"]
    last_smelt_m, without_s = None, 0.0
    while app.time_s < 60 and not (last_smelt_m and without_s > LOST_AFTER_S):
        app.step(TICK_S)
        heading = float(vane.latest().sample.direction_rad)
        if nose.latest().sample.reading_ppm > SMELL_PPM:
            last_smelt_m, without_s = tuple(robot.pose[:2, 3]), 0.0
        else:
            without_s += TICK_S
            heading += math.pi / 2 * (-1) ** int(math.sqrt(2 * without_s))
        robot.drive((SPEED_M_S * math.cos(heading), SPEED_M_S * math.sin(heading), 0))
    return last_smelt_m or (math.nan, math.nan)


def main(folder: Path) -> None:
    field: dict[str, Any] = {"low_m": (0, -5, 0), "high_m": (12, 5, 3), "wind_m_s": (0.6, 0, 0)}
    leak = ss.LeakSettings(source_m=SOURCE_M, duration_s=75, buoyancy=False, **field)
    ss.simulate_leak(leak, folder / "leak")
    (folder / "scenario.toml").write_text(SCENARIO)
    serve = [sys.executable, "-P", "-m", "sensorscape", "serve", "--port=0", "--paused"]
    with subprocess.Popen([*serve, folder / "scenario.toml"], stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            with ss.connect(**json.loads(server.stdout.readline())) as app:
                x, y = search(app)
        finally:
            server.terminate()
    print(
        f"Found it at ({x:.2f}, {y:.2f}), {math.dist((x, y), SOURCE_M[:2]):.2f} m from the source"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
