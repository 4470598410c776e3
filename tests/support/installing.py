"""Installs an archive, scans, and disables the extension, in a Python with only bpy's packages."""

import json
import socket
import sys
import threading

import bpy

NAME = "bl_ext.user_default.sensorscape"
HEAVY = {"numba", "rasterio", "wgpu", "embreex", "rosbags", "lxml", "websockets"}


def hooks():
    lists = (getattr(bpy.app.handlers, name) for name in dir(bpy.app.handlers))
    handlers = [handler for found in lists if isinstance(found, list) for handler in found]
    return [
        *(handler.__qualname__ for handler in handlers if handler.__module__.startswith(NAME)),
        *(name for name in dir(bpy.types) if "SENSORSCAPE" in name),
        *(thread.name for thread in threading.enumerate() if thread.name.startswith("sensorscape")),
    ]


def main(archive):
    bpy.ops.extensions.package_install_files(
        filepath=archive, repo="user_default", enable_on_install=True
    )
    facts = {"loaded": sorted(HEAVY & sys.modules.keys())}
    search_path = sys.path.copy()  # with the folder into which Blender has unpacked the wheels
    ops = bpy.ops.sensorscape
    bpy.data.objects["Cube"].scale = 9, 9, 9
    with socket.create_server(("127.0.0.1", 0)) as probe:
        bpy.context.window_manager.sensorscape.port = port = probe.getsockname()[1]
    timers, register_timer = [], bpy.app.timers.register

    def note_timer(function, **options):
        timers.append(function)
        register_timer(function, **options)

    bpy.app.timers.register = note_timer  # Blender cannot list its timers
    for step in (ops.add_rig, ops.add_sensor, ops.scan, ops.toggle_preview, ops.start_server):
        step()
    facts["points"] = len(bpy.data.objects["Scan"].data.vertices)
    socket.create_connection(("127.0.0.1", port)).close()
    facts["port"] = port
    facts["sensors"] = list(sys.modules[f"{NAME}.sim.sensors.registry"].SENSOR_TYPES)
    facts["added_paths"] = [path for path in sys.path if path not in search_path]
    facts["user_folder"] = bpy.utils.extension_path_user(NAME)
    launching = sys.modules[f"{NAME}.stage.runtime.launching"]
    facts["cache_of_workers"] = launching.sensorscape_environment()["SENSORSCAPE_CACHE"]
    facts["in_use"] = hooks(), list(map(bpy.app.timers.is_registered, timers))
    bpy.ops.preferences.addon_disable(module=NAME)
    facts["left"] = hooks() + list(filter(bpy.app.timers.is_registered, timers))
    print("\n" + json.dumps(facts), flush=True)
    sys.stdin.read()  # so that the test can try the port while the process lives


main(sys.argv[1])
