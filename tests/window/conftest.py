"""One Blender with a real window, which all tests in this folder share.

The bpy wheel cannot open a window, so these tests start the command in SENSORSCAPE_BLENDER, or
else `blender`, under Xvfb where there is no display. A Blender on the same Python version as the
tests borrows their packages. Any other must bring Sensorscape's dependencies itself.
"""

import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import sysconfig
import textwrap
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from PIL import ImageGrab

from support import ROOT, require

TIMEOUT_S = 180  # the first use of a Numba kernel compiles it


class Window:
    """Runs code in Blender, where the functions of driver.py and `scene` are at hand."""

    def __init__(self, stream, display):
        self._stream, self._display = stream, display
        self.folder, self._screenshots = Path(), 0

    def run(self, code):
        """Runs statements, and returns the value of the last one if it is an expression."""
        print(json.dumps(textwrap.dedent(code)), file=self._stream, flush=True)
        line = self._stream.readline()
        assert line, "Blender has ended"
        reply = json.loads(line)
        assert "error" not in reply, reply["error"]
        return reply["value"]

    def wait_for(self, condition):
        """Waits until a function, or an expression in Blender, is true, and returns its value."""
        deadline = time.monotonic() + TIMEOUT_S
        while not (value := condition() if callable(condition) else self.run(condition)):
            assert time.monotonic() < deadline, f"This never became true: {condition}"
            time.sleep(0.1)
        return value

    def screenshot(self, part="window()"):
        """Returns the RGB pixels of the window or of a region, and saves them in `tmp_path`.

        They come from the screen, as Blender's own screenshots are black under software OpenGL.
        """
        left, bottom, width, height = self.run(f"rectangle_on_screen({part})")
        screen = ImageGrab.grab(xdisplay=self._display).convert("RGB")
        top = screen.height - bottom - height
        image = screen.crop((left, top, left + width, top + height))
        self._screenshots += 1
        image.save(self.folder / f"screenshot-{self._screenshots}.png", compress_level=1)
        return np.asarray(image, int)


@pytest.fixture(scope="session")
def blender_command():
    command = shlex.split(os.environ.get("SENSORSCAPE_BLENDER", ""), posix=os.name != "nt")
    if not command:
        require(shutil.which("blender"), "needs `blender` on PATH, or SENSORSCAPE_BLENDER")
        command = ["blender"]
    banner = subprocess.check_output([*command, "--version"], text=True, cwd=ROOT)
    version = tuple(map(int, re.search(r"Blender (\d+)\.(\d+)", banner).groups()))
    require(version >= (4, 5), "needs Blender 4.5 or later; name one in SENSORSCAPE_BLENDER")
    return command


@pytest.fixture(scope="session")
def display():
    """The X display: the user's, or else a virtual one. Other systems have none."""
    if sys.platform != "linux" or os.environ.get("DISPLAY"):
        yield os.environ.get("DISPLAY")
        return
    require(shutil.which("Xvfb"), "needs a display, or the program Xvfb")
    command = ["Xvfb", "-displayfd", "1", "-noreset", "-screen", "0", "1024x768x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield f":{int(server.stdout.readline())}"
        finally:
            server.terminate()


@pytest.fixture(scope="session")
def blender(blender_command, display, tmp_path_factory):
    """The shared window, and the file that receives all that Blender prints."""
    folder = tmp_path_factory.mktemp("blender")
    log = folder / "output.txt"
    # Blender would otherwise overwrite the user's recent files and last session.
    variables = dict.fromkeys(("BLENDER_USER_RESOURCES", "TMPDIR", "TEMP"), str(folder))
    variables |= {"DISPLAY": display, "WAYLAND_DISPLAY": ""} if display else {}
    with socket.create_server(("127.0.0.1", 0)) as listener, log.open("w") as output:
        command = [
            *blender_command, "--factory-startup", "--enable-event-simulate", "-noaudio",
            "--window-geometry", "0", "0", "1024", "768", "--python-exit-code", "1",
            "--python", str(Path(__file__).with_name("driver.py")), "--",
            str(listener.getsockname()[1]), sys.implementation.cache_tag,
            sysconfig.get_path("platlib"),
        ]  # fmt: skip
        process = subprocess.Popen(
            command, cwd=ROOT, env=os.environ | variables, stdout=output, stderr=output
        )
        try:
            with accepted(listener, process, log) as link, link.makefile("rw") as stream:
                yield Window(stream, display), log
            assert process.wait(60) == 0, log.read_text()  # it quits once the connection closes
        finally:
            process.kill()


def accepted(listener, process, log):
    listener.settimeout(1)
    deadline = time.monotonic() + TIMEOUT_S
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(TimeoutError):
            link, _ = listener.accept()
            link.settimeout(TIMEOUT_S)
            return link
    pytest.fail(f"Blender did not start:\n{log.read_text()}")


@pytest.fixture
def window(blender, tmp_path):
    """The window, with Blender's default scene in a file that is saved in `tmp_path`."""
    window, log = blender
    window.folder, start = tmp_path, log.stat().st_size
    window.run("bpy.ops.wm.read_homefile(use_factory_startup=True, load_ui=False); None")
    window.run(f"sensorscape.save_blend({str(tmp_path / 'site.blend')!r}); None")
    yield window
    if window.run("running()"):  # after a failure
        window.run("press('ESC')")
        window.wait_for("not running()")
    output = log.read_bytes()[start:].decode(errors="replace")
    print(output)
    assert "Traceback" not in output  # Blender only prints what timers and draw handlers raise
