"""All that programs may rely on. A line of `public_api.txt` may be added, but never changed.

Running this file writes that list anew.
"""

import argparse
import dataclasses
import inspect
from pathlib import Path

import pytest

import sensorscape as ss

PINNED = Path(__file__).with_name("public_api.txt")


def arguments(name, function):
    """A line for each, so that a new one changes no line."""
    yield name
    for place, own in enumerate(inspect.signature(function).parameters.values()):
        number = f" #{place}" * (own.kind != own.KEYWORD_ONLY)
        if own.name != "self":
            yield f"{name}({own.name}{number}{' optional' * (own.default is not own.empty)})"


def members(name, kind):
    from sensorscape.sim.settings import Settings, declared

    if issubclass(kind, Exception):
        yield f"{name} < {kind.__base__.__name__}"
    elif issubclass(kind, Settings):
        for entry in declared(kind):
            default = (
                "" if entry.required or dataclasses.is_dataclass(entry.default) else entry.default
            )
            options = getattr(entry.kind, "options", ())
            yield f"{name}.{entry.key} = {default}".rstrip(" =")
            yield from (f"{name}.{entry.key} takes {own} #{n}" for n, own in enumerate(options))
    else:
        yield name
        owners = [own for own in kind.__mro__ if own.__module__.startswith("sensorscape")]
        for key in sorted(
            {k for own in owners for k in (*vars(own), *inspect.get_annotations(own))}
        ):
            is_method = inspect.isfunction(value := getattr(kind, key, None))
            if not key.startswith("_"):
                yield from arguments(f"{name}.{key}", value) if is_method else [f"{name}.{key}"]


def flags(name, parser):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for word, inner in action.choices.items():
                yield from flags(f"{name} {word}", inner)
        elif action.dest != "help":
            yield f"{name} {action.option_strings[-1] if action.option_strings else 'ARGUMENT'}"


def public_api():
    import bpy

    from sensorscape.remote.client.apps import App
    from sensorscape.remote.server.calls import Calls
    from sensorscape.remote.server.native import OwnCalls
    from sensorscape.scripts.cli import COMMANDS

    for name in sorted(ss.__all__):
        if inspect.isclass(value := getattr(ss, name)):
            yield from members(name, value)
        else:
            yield from arguments(name, value) if callable(value) else [name]
    for name, kind in (("connect()", App), ("remote", Calls), ("remote", OwnCalls)):
        yield from members(name, kind)
    for name in (own for own in COMMANDS if own != "work"):
        COMMANDS[name].add_arguments(parser := argparse.ArgumentParser())
        yield from flags(f"$ {name}", parser)
    for name in dir(bpy.ops.sensorscape):
        yield f"ops.{name}"
        keys = getattr(bpy.ops.sensorscape, name).get_rna_type().properties.keys()
        yield from (f"ops.{name}({key})" for key in keys if key != "rna_type")


@pytest.mark.blender
def test_nothing_public_is_lost_and_all_that_is_new_is_pinned(extension):
    pinned, present = set(PINNED.read_text("utf-8").splitlines()), set(public_api())
    assert not pinned - present, "Programs rely on these"
    assert not present - pinned, "Add these to public_api.txt"


if __name__ == "__main__":
    import bpy  # noqa: F401

    ss.register()
    PINNED.write_text("".join(f"{line}\n" for line in dict.fromkeys(public_api())), "utf-8")
    ss.unregister()
