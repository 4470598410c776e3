"""Gather a scene with its maps, logs and assets into a folder that runs anywhere."""

import argparse
from pathlib import Path

from ...stage.files.sources import pack
from . import Outcome


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", type=Path, help="a scenario or a .blend file")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="new or empty")


def execute(options: argparse.Namespace) -> Outcome:
    scene = pack(options.source, options.out)
    size = sum(own.stat().st_size for own in options.out.rglob("*") if own.is_file())
    summary = f"Packed {size / 1e6:,.1f} MB. Record it with: sensorscape run {scene} --out DIR"
    return Outcome({"scene": str(scene), "bytes": size}, summary)
