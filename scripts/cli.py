"""The command line. It runs a command, prints a summary or JSON, and returns an exit status."""

import argparse
import atexit
import importlib
import json
import os
import signal
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from types import ModuleType
from typing import NoReturn, TextIO

from ..sim.base.errors import InputError, SensorscapeError, noted_warnings, suggest
from ..sim.base.interrupts import SIGNALS
from ..sim.base.progress import print_line, showing_stages
from ..sim.base.version import VERSION
from ..stage.runtime.console import discard_stdout, print_past_silence, silenced_stdout
from .commands import BAD_INPUT, FAILURE, Outcome
from .stopping import exiting_when_stuck, stopped_by_signals

_COMMAND_NAMES = (
    "demo build run verify pack scan export twin compare gas dae cfd plan serve doctor work"
)
_SERVICES = ("serve", "work")  # they wait for requests, and may take long to close
_INTERRUPTED = "Interrupted. All files written so far are whole."


class _Commands(Mapping[str, ModuleType]):
    """The commands' modules. They load late, when Ctrl+C is already being handled."""

    def __getitem__(self, name: str) -> ModuleType:
        if name not in _COMMAND_NAMES.split():
            raise KeyError(name)
        return importlib.import_module(f".commands.{name}", __package__)

    def __iter__(self) -> Iterator[str]:
        return iter(_COMMAND_NAMES.split())

    def __len__(self) -> int:
        return len(_COMMAND_NAMES.split())


COMMANDS = _Commands()


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        if message.endswith("expected one argument"):
            message += ". Join a value that starts with a minus to its flag by '='"
        raise InputError(f"{message}. See '{self.prog} --help'.")


def main(arguments: Sequence[str], prepare: Callable[[], None] = lambda: None) -> int:
    """Runs a command and returns its exit status. Standard output is discarded afterwards.

    `prepare` runs before the command, and its errors are reported in the same way.
    """
    with noted_warnings(show=lambda text: print_line(f"warning: {text}")) as warnings:
        outcome = _run_command(arguments, prepare, warnings)
    if error := outcome.facts.get("error"):
        print_line(f"error: {error}")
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
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # no traceback once the command has ended
    status = main(sys.argv[1:])
    for number in SIGNALS if status == 0 else ():  # the work is done, and Blender is slow to quit
        atexit.register(signal.signal, number, signal.SIG_IGN)
    sys.exit(status)


def _run_command(
    arguments: Sequence[str], prepare: Callable[[], None], warnings: list[str]
) -> Outcome:
    report = partial(_report_forced_exit, sys.stderr, "--json" in arguments, warnings)
    try:
        with ExitStack() as stack:
            stack.enter_context(stopped_by_signals())
            options = _parse(arguments)
            stack.enter_context(silenced_stdout())
            if options.command not in _SERVICES:
                stack.enter_context(exiting_when_stuck(report))
                stack.enter_context(showing_stages(f"Running '{options.command}'"))
            prepare()
            return options.execute(options)
    except SystemExit:  # --help and --version
        return Outcome({}, "")
    except SensorscapeError as error:
        return _failure(str(error), BAD_INPUT if isinstance(error, InputError) else FAILURE)
    except KeyboardInterrupt:
        return _failure(_INTERRUPTED)
    except MemoryError:
        return _failure("Out of memory. Crop the maps, or use fewer plants or pixels.")
    except Exception as error:
        if os.environ.get("SENSORSCAPE_DEBUG"):
            traceback.print_exc()
        return _failure(
            f"Unexpected {type(error).__name__}: {error}. Run 'sensorscape doctor'. "
            "For a traceback to report, set SENSORSCAPE_DEBUG=1."
        )


def _report_forced_exit(stderr: TextIO, as_json: bool, warnings: list[str]) -> int:
    print_line(f"error: {_INTERRUPTED}", stderr)
    if as_json:
        print_past_silence(json.dumps({"error": _INTERRUPTED, "warnings": warnings}))
    return FAILURE


def _failure(message: str, status: int = FAILURE) -> Outcome:
    return Outcome({"error": message}, "", status)


def _parse(arguments: Sequence[str]) -> argparse.Namespace:
    from .commands.flags import add_command, add_json_flag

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
