"""One module a command, each with `add_arguments` and `execute`.

They import heavy modules only when they execute, so that `--help` is quick and `doctor` still
runs where a dependency is broken.
"""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Outcome:
    """What `execute` returns."""

    facts: dict[str, Any]  # for --json
    summary: str  # for people
    status: int = 0
