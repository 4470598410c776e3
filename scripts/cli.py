"""The command line. It runs a command, prints a summary or JSON, and returns an exit status."""

import argparse
import importlib
import json
import os
import signal
import sys
import traceback
from collections.abc import Callable, Sequence
from typing import NoReturn

from ..sim.base.errors import InputError, SensorscapeError, noted_warnings, suggest
from ..sim.base.version import VERSION
from ..stage.runtime.console import discard_stdout, silenced_stdout
from .commands import BAD_INPUT, FAILURE, Outcome
from .commands.flags import add_command, add_json_flag

_COMMAND_NAMES = "demo build run verify pack scan export gas dae cfd plan serve doctor work"
COMMANDS = {
    name: importlib.import_module(f".commands.{name}", __package__)
    for name in _COMMAND_NAMES.split()
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        if message.endswith("expected one argument"):
            message += ". Join a value that starts with a minus to its flag by '='"
        raise InputError(f"{message}. See '{self.prog} --help'.")


def main(arguments: Sequence[str], prepare: Callable[[], None] = lambda: None) -> int:
    """Runs a command and returns its exit status. Standard output is discarded afterwards.

    `prepare` runs before the command, and its errors are reported in the same way.
    """
    with noted_warnings(show=lambda text: print(f"warning: {text}", file=sys.stderr)) as warnings:
        outcome = _run_command(arguments, prepare)
    if error := outcome.facts.get("error"):
        print(f"error: {error}", file=sys.stderr)
    if "--json" in arguments and (outcome.facts or outcome.status):
        print(json.dumps(outcome.facts | {"warnings": warnings}, default=os.fspath))
    elif outcome.summary:
        encoding = sys.stdout.encoding or "utf-8"  # a console may lack a name's letters
        print(outcome.summary.encode(encoding, "backslashreplace").decode(encoding))
    sys.stdout.flush()
    discard_stdout()  # Blender prints more as it quits
    return outcome.status


def entry_point() -> NoReturn:
    """Runs the `sensorscape` program."""
    sys.exit(main(sys.argv[1:]))


def _run_command(arguments: Sequence[str], prepare: Callable[[], None]) -> Outcome:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that partial files are removed
    try:
        options = _parse(arguments)
        with silenced_stdout():
            prepare()
            return options.execute(options)
    except SystemExit:  # --help and --version
        return Outcome({}, "")
    except SensorscapeError as error:
        return _failure(str(error), BAD_INPUT if isinstance(error, InputError) else FAILURE)
    except KeyboardInterrupt:
        return _failure("Interrupted. All files written so far are whole.")
    except MemoryError:
        return _failure("Out of memory. Crop the maps, or use fewer plants or pixels.")
    except Exception as error:
        if os.environ.get("SENSORSCAPE_DEBUG"):
            traceback.print_exc()
        return _failure(
            f"Unexpected {type(error).__name__}: {error}. Run 'sensorscape doctor'. "
            "For a traceback to report, set SENSORSCAPE_DEBUG=1."
        )


def _failure(message: str, status: int = FAILURE) -> Outcome:
    return Outcome({"error": message}, "", status)


def _parse(arguments: Sequence[str]) -> argparse.Namespace:
    if arguments and not arguments[0].startswith("-") and arguments[0] not in COMMANDS:
        raise InputError(f"'{arguments[0]}' is not a command. {suggest(arguments[0], COMMANDS)}")
    parser = _Parser(
        prog="sensorscape",
        description="Record virtual lidars, cameras and gas sensors in Blender scenes.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"sensorscape {VERSION}")
    add_json_flag(parser)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, module in COMMANDS.items():
        execute = getattr(module, "execute", None)  # `gas` and `dae` leave this to their actions
        module.add_arguments(add_command(commands, name, module.__doc__, execute))
    return parser.parse_args(arguments)
