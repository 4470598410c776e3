"""Gather a scene with its maps, logs and assets into a folder that runs anywhere."""

import argparse
from pathlib import Path

from ...stage.files.sources import pack
from . import Outcome
from .flags import add_out_flag


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", type=Path, help="a scenario or a .blend file")
    add_out_flag(parser, "DIR", "a new or empty folder")


def execute(options: argparse.Namespace) -> Outcome:
    scene = pack(options.source, options.out)
    size = sum(path.stat().st_size for path in options.out.rglob("*") if path.is_file())
    summary = f"Packed {size / 1e6:,.1f} MB. Record it with: sensorscape run {scene} --out DIR"
    return Outcome({"scene": scene, "bytes": size}, summary)
