"""The commands. Each is a module with the functions `add_arguments` and `execute`.

A command with actions, such as `gas info`, has a function for each action instead of `execute`.
Commands import heavy modules only when they execute, so that `--help` is quick and `doctor`
still runs where a dependency is broken.
"""

from typing import Any, NamedTuple

FAILURE, BAD_INPUT = 1, 2  # exit statuses


class Outcome(NamedTuple):
    """The result of a command, which its `execute` function returns."""

    facts: dict[str, Any]  # for --json; it may hold paths
    summary: str  # for people
    status: int = 0
