"""Runs inside Blender: enables this checkout, and evaluates the tests' code from a timer.

The timer returns after each request, so Blender handles events and redraws in between.
"""

import ast
import importlib.util
import json
import select
import socket
import sys
import traceback
from pathlib import Path

import bpy

ROOT = Path(__file__).resolve().parents[2]
POLL_S = 0.02


def window():
    return bpy.context.window_manager.windows[0]


def view():
    """Returns the area of the 3D view."""
    return next(area for area in window().screen.areas if area.type == "VIEW_3D")


def view_region():
    return next(region for region in view().regions if region.type == "WINDOW")


def rectangle_on_screen(part):
    """Returns the left and bottom edges and the size of the window, or of one of its regions."""
    x, y = (0, 0) if part == window() else (part.x, part.y)
    return window().x + x, window().y + y, part.width, part.height


def click(name, /, **properties):
    """Starts an operator as its button does: invoked, and with an undo step."""
    return sorted(getattr(bpy.ops.sensorscape, name)("INVOKE_DEFAULT", True, **properties))


def press(key, **modifiers):
    """Presses and releases a key, with the pointer in the middle of the 3D view."""
    region = view_region()
    place = {"x": region.x + region.width // 2, "y": region.y + region.height // 2}
    window().event_simulate("MOUSEMOVE", "NOTHING", **place)
    for value in ("PRESS",) if key.startswith("WHEEL") else ("PRESS", "RELEASE"):
        window().event_simulate(key, value, **place, **modifiers)


def running():
    """Returns the names of the modal operators that are running."""
    return [operator.bl_idname for operator in window().modal_operators]


def evaluate(code):
    """Runs statements, and returns the value of the last one if it is an expression."""
    module = ast.parse(code)
    last = module.body.pop() if isinstance(module.body[-1], ast.Expr) else None
    with bpy.context.temp_override(window=window(), area=view(), region=view_region()):
        names = globals() | {"scene": bpy.context.scene}
        exec(compile(module, "<test>", "exec"), names)
        return last and eval(compile(ast.Expression(last.value), "<test>", "eval"), names)


def answer_requests():
    if select.select([connection], [], [], 0)[0]:
        if not (line := stream.readline()):
            bpy.ops.wm.quit_blender()
            return None
        try:
            reply = json.dumps({"value": evaluate(json.loads(line))})
        except Exception:
            reply = json.dumps({"error": traceback.format_exc()})
        print(reply, file=stream, flush=True)
    return POLL_S


def enable_checkout():
    spec = importlib.util.spec_from_file_location("sensorscape", ROOT / "__init__.py")
    package = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)
    package.register()
    return package


port, python_tag, packages = sys.argv[sys.argv.index("--") + 1 :]
if python_tag == sys.implementation.cache_tag:
    sys.path.append(packages)  # last, so that Blender's own packages win
sensorscape = enable_checkout()
bpy.context.preferences.view.show_splash = False
bpy.context.preferences.view.use_save_prompt = False
bpy.context.preferences.view.smooth_view = 0
connection = socket.create_connection(("127.0.0.1", int(port)))
stream = connection.makefile("rw", encoding="utf-8")
bpy.app.timers.register(answer_requests, persistent=True)
