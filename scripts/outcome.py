"""What a command hands back."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Outcome:
    facts: dict[str, Any]  # for --json
    summary: str  # for people
    status: int = 0
