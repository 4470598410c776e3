"""Let Python clients and ROS control a scene, until interrupted."""

import argparse
import json
from contextlib import suppress
from pathlib import Path

from ...sim.base.interrupts import interruptible
from ...sim.live.settings import ServerSettings
from ...stage.files.sources import open_source, prefix_errors
from ...stage.runtime.console import print_past_silence
from ...stage.runtime.environment import require_blender
from . import Outcome
from .flags import add_setting_flags, given_settings, naming_flags

_FLAGS = {"max_lock_s": "max-lock"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", type=Path, nargs="?", help="a .blend file or a scenario")
    add_setting_flags(parser, ServerSettings, _FLAGS)


def execute(options: argparse.Namespace) -> Outcome:
    with naming_flags(ServerSettings, _FLAGS):
        settings = ServerSettings(**given_settings(options, ServerSettings))
    require_blender()
    from ...remote.server.server import Server
    from ...stage.scenes.blend_files import new_blend

    open_source(options.source) if options.source else new_blend()
    with Server(settings) as server, suppress(KeyboardInterrupt), interruptible():
        with prefix_errors(options.source or Path()):
            server.engine.session.step(0, [])  # so that a faulty scene is refused now
        print_past_silence(json.dumps({"url": server.url, "token": server.token}))
        server.run()
    return Outcome({}, "")
