"""Writes the scenario's reference from the settings' declarations:

python -m sensorscape.scripts.reference > docs/scenario-reference.md
"""

import json
from collections.abc import Iterator

from ..sim.cfd.settings import CfdSettings
from ..sim.gas.simulator.leaks import LeakSettings
from ..sim.live.settings import ServerSettings
from ..sim.settings import Declared, Section, Sections, declared
from ..sim.simulation.scenario import Scenario
from ..stage.farm.settings import FarmSettings

_INTRODUCTION = """\
# Scenario reference

Every key of a [scenario](scenarios.md), of a [leak file](gas-simulator.md), of [CFD](cfd.md) and of
[the server](live-control.md). `scripts/reference.py` writes this page from the declarations.
"""


def reference() -> str:
    return "\n".join(
        [
            _INTRODUCTION,
            *_tables(Scenario, "Top level", ""),
            *_tables(LeakSettings, "Leak files", ""),
            *_tables(CfdSettings, "CFD", ""),
            *_tables(ServerSettings, "The server", ""),
            *_tables(FarmSettings, "Farms", ""),
        ]
    )


def _tables(settings_type: type, title: str, prefix: str) -> Iterator[str]:
    entries = declared(settings_type)
    yield f"## {title}\n\n{settings_type.__doc__} In Python: `{settings_type.__name__}`.\n"
    yield "| Key | Meaning | Value | Default |\n| --- | --- | --- | --- |"
    for entry in entries:
        yield f"| `{entry.key}` | {entry.help} | {entry.kind.describe()} | {_default(entry)} |"
    yield ""
    for entry in entries:
        if isinstance(entry.kind, Section | Sections):
            path = prefix + entry.key
            header = f"`[{path}]`" if isinstance(entry.kind, Section) else f"`[[{path}]]`"
            yield from _tables(entry.kind.settings_type, header, f"{path}.")


def _default(entry: Declared) -> str:
    if entry.required:
        return "required"
    return (
        ""
        if entry.default in (None, (), "") or isinstance(entry.kind, Section)
        else f"`{json.dumps(entry.default)}`"
    )


if __name__ == "__main__":
    print(reference(), end="")
