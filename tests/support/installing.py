"""Run by a Python that has only what Blender ships: installs an archive, scans, and disables it."""

import json
import sys
import threading

import bpy

NAME = "bl_ext.user_default.sensorscape"
HEAVY = {"numba", "rasterio", "wgpu", "embreex", "rosbags", "lxml", "websockets"}


def hooks():
    lists = (getattr(bpy.app.handlers, name) for name in dir(bpy.app.handlers))
    handlers = [own for found in lists if isinstance(found, list) for own in found]
    return [
        *(own.__qualname__ for own in handlers if own.__module__.startswith(NAME)),
        *(name for name in dir(bpy.types) if "SENSORSCAPE" in name),
        *(own.name for own in threading.enumerate() if own.name.startswith("sensorscape")),
    ]


def main(archive):
    bpy.ops.extensions.package_install_files(
        filepath=archive, repo="user_default", enable_on_install=True
    )
    facts = {"loaded": sorted(HEAVY & sys.modules.keys())}
    ops = bpy.ops.sensorscape
    bpy.data.objects["Cube"].scale = 9, 9, 9
    bpy.context.window_manager.sensorscape.port = 0
    for step in (ops.add_rig, ops.add_sensor, ops.scan, ops.toggle_preview, ops.start_server):
        step()
    facts["points"] = len(bpy.data.objects["Scan"].data.vertices)
    facts["url"] = sys.modules[f"{NAME}.stage.serving"].running[0].url
    timers = [
        sys.modules[f"{NAME}.operators.serving"]._frame,
        sys.modules[f"{NAME}.stage.overlays"].previews[0]._timer,
    ]
    facts["in_use"] = hooks(), list(map(bpy.app.timers.is_registered, timers))
    bpy.ops.preferences.addon_disable(module=NAME)
    facts["left"] = hooks() + list(filter(bpy.app.timers.is_registered, timers))
    print("\n" + json.dumps(facts), flush=True)
    sys.stdin.read()  # so that the test can try the port while the process lives


main(sys.argv[1])
