"""Flags that several commands share, and flags that derive from the declarations of settings."""

import argparse
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...sim import settings as kinds
from ...sim.base.errors import InputError
from ...sim.models.settings import UP_AXES
from . import Outcome

FlagNames = Mapping[str, str]  # by key, for the flags whose names do not follow from their keys
Execute = Callable[[argparse.Namespace], Outcome]


def add_command(
    commands: Any, name: str, text: str | None, execute: Execute | None
) -> argparse.ArgumentParser:
    """Adds the parser of a command or an action. If it is chosen, it sets `options.execute`."""
    parser = commands.add_parser(name, help=text, description=text, allow_abbrev=False)
    parser.set_defaults(execute=execute)
    add_json_flag(parser)
    return parser


def add_actions(
    parser: argparse.ArgumentParser, *functions: Execute
) -> list[argparse.ArgumentParser]:
    """Returns the parser of an action for each function, which gives it its name and its help."""
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    return [add_command(actions, run.__name__.strip("_"), run.__doc__, run) for run in functions]


def add_json_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object and no summary")


def add_out_flag(parser: argparse.ArgumentParser, metavar: str, text: str) -> None:
    """Adds the required flag --out, with a help text."""
    parser.add_argument("--out", type=Path, required=True, metavar=metavar, help=text)


def add_model_flags(parser: argparse.ArgumentParser) -> None:
    """Adds the flags that override the up axis and the unit that a model file declares."""
    add = parser.add_argument
    add("--up-axis", type=str.lower, choices=UP_AXES, default="auto", help="override the up axis")
    add("--unit", type=float, metavar="M", help="override the length of the file's unit")


def add_setting_flags(
    parser: argparse.ArgumentParser,
    settings_type: type,
    flag_names: FlagNames,
    without: Collection[str] = (),
) -> None:
    """Adds a flag for each key of a settings class, except for the keys in `without`."""
    for entry in kinds.declared(settings_type):
        if entry.key not in without:
            shows_default = entry.default and not isinstance(entry.kind, kinds.Flag)
            parser.add_argument(
                _flag(entry.key, flag_names),
                dest=entry.key,
                default=None,
                help=entry.help + (f". By default {entry.default}" if shows_default else ""),
                **_argparse_options(entry),
            )


def given_settings(options: argparse.Namespace, settings_type: type) -> dict[str, Any]:
    """Returns the values of the settings whose flags the user has given, by key."""
    keys = (entry.key for entry in kinds.declared(settings_type))
    return {key: value for key in keys if (value := getattr(options, key, None)) is not None}


@contextmanager
def naming_flags(settings_type: type, flag_names: FlagNames) -> Iterator[None]:
    """Rewrites errors that name a setting by its key, so that they name its flag instead."""
    keys = [entry.key for entry in kinds.declared(settings_type) if "_" in entry.key]
    pattern = rf"(?<!\S)({'|'.join([*flag_names, *keys])})(?=[:,.]?(\s|$))"
    try:
        yield
    except InputError as error:
        error.args = (re.sub(pattern, lambda key: _flag(key[1], flag_names), str(error)),)
        raise


def numbers(text: str) -> list[float]:
    """Parses numbers that are separated by commas. argparse shows this name in its errors."""
    return [float(part) for part in text.split(",")]


def _flag(key: str, flag_names: FlagNames) -> str:
    return "--" + flag_names.get(key, key.removesuffix("_m").replace("_", "-"))


def _argparse_options(entry: kinds.Declared) -> dict[str, Any]:
    match kind := entry.kind:
        case kinds.Flag():
            return {"action": argparse.BooleanOptionalAction if entry.default else "store_true"}
        case kinds.Choice():
            return {"type": str.lower, "choices": kind.options}
        case kinds.Vector():
            return {"type": numbers, "metavar": ",".join(kind.axes).upper()}
        case kinds.Number():
            return {"type": int if isinstance(kind, kinds.Integer) else float, "metavar": "N"}
        case kinds.Files():
            return {"metavar": "PATH"}
    return {"metavar": "TEXT"}
