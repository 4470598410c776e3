"""Flags that derive from the declarations of settings."""

import argparse
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ...sim import settings as kinds
from ...sim.base.errors import InputError

Spellings = Mapping[str, str]  # of the flags that do not follow from their keys


def add_setting_flags(
    parser: argparse.ArgumentParser,
    settings_type: type,
    spellings: Spellings,
    without: Collection[str] = (),
) -> None:
    for entry in kinds.declared(settings_type):
        if entry.key not in without:
            usual = (
                f". By default {entry.default}"
                if entry.default and not isinstance(entry.kind, kinds.Flag)
                else ""
            )
            parser.add_argument(
                _flag(entry.key, spellings),
                dest=entry.key,
                default=None,
                help=entry.help + usual,
                **_parsing(entry),
            )


def given_settings(options: argparse.Namespace, settings_type: type) -> dict[str, Any]:
    values = {
        entry.key: getattr(options, entry.key, None) for entry in kinds.declared(settings_type)
    }
    return {key: value for key, value in values.items() if value is not None}


@contextmanager
def naming_flags(settings_type: type, spellings: Spellings) -> Iterator[None]:
    """Errors name settings by their keys, which a command's user has never typed."""
    keys = [*spellings, *(entry.key for entry in kinds.declared(settings_type) if "_" in entry.key)]
    pattern = rf"(?<!\S)({'|'.join(keys)})(?=[:,.]?(\s|$))"
    try:
        yield
    except InputError as error:
        error.args = (re.sub(pattern, lambda key: _flag(key[1], spellings), str(error)),)
        raise


def numbers(text: str) -> list[float]:
    return [float(part) for part in text.split(",")]


def _flag(key: str, spellings: Spellings) -> str:
    return "--" + spellings.get(key, key.removesuffix("_m").replace("_", "-"))


def _parsing(entry: kinds.Declared) -> dict[str, Any]:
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
