"""Compare two lidar clouds or recordings: canopy heights, cover and density."""

import argparse
from dataclasses import asdict
from pathlib import Path

from . import Outcome

_A_HELP = "a LAS or LAZ file, a folder of tiles, a pattern in quotes, or a recording's folder"
_OUT_HELP = "write a page with height profiles, canopy maps and cross-sections"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("a", metavar="A", help=_A_HELP)
    parser.add_argument("b", metavar="B", help="the other cloud. Differences are B minus A")
    parser.add_argument("--out", type=Path, metavar="PAGE.html", help=_OUT_HELP)


def execute(options: argparse.Namespace) -> Outcome:
    from ...sim.surveys.comparison.comparing import compare

    comparison = compare(options.a, options.b, options.out)
    written = f"\nWrote {options.out}" if options.out else ""
    return Outcome(asdict(comparison) | {"out": options.out}, f"{comparison}{written}")
