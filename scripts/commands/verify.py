"""Check that a recording, or a folder of variations, is complete and undamaged."""

import argparse
from pathlib import Path

from . import FAILURE, Outcome

_MOST_LISTED = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="the folder that 'run' wrote")


def execute(options: argparse.Namespace) -> Outcome:
    from ...sim.recorder.verifying import verify

    verdict = verify(options.folder)
    missing, damaged = verdict.missing, verdict.damaged
    facts = {"ok": bool(verdict), "files": verdict.files, "missing": missing, "damaged": damaged}
    if verdict:
        return Outcome(facts, f"All {verdict.files:,} files of {options.folder} are whole")
    faults = [f"{name} is damaged" for name in damaged] + [f"{name} is missing" for name in missing]
    error = "\n  ".join([f"{options.folder}: {verdict}", *faults[:_MOST_LISTED]])
    return Outcome(facts | {"error": error}, "", FAILURE)
