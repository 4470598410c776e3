"""Convert a recording to a ROS 2 bag, KITTI, COCO or LAZ."""

import argparse
from contextlib import closing
from pathlib import Path

from ...sim.base.progress import ProgressLine
from ...sim.exports import BUILT_IN_EXPORTERS, POINT_LAYOUTS
from . import Outcome


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recording", type=Path, help="the folder that 'run' wrote")
    formats = f"{', '.join(BUILT_IN_EXPORTERS)}, or a plug-in's format"
    parser.add_argument("--to", type=str.lower, required=True, metavar="FORMAT", help=formats)
    parser.add_argument(
        "--out",
        type=Path,
        required=True,
        metavar="PATH",
        help="a new or empty folder, or a .laz file",
    )
    parser.add_argument(
        "--sensor",
        action="append",
        default=[],
        metavar="RIG/NAME",
        help="only this one; may be repeated",
    )
    parser.add_argument(
        "--points",
        type=str.lower,
        choices=POINT_LAYOUTS,
        default="velodyne",
        help="a bag's point fields",
    )
    parser.add_argument(
        "--start-time", type=float, default=0.0, metavar="S", help="added to a bag's stamps"
    )


def execute(options: argparse.Namespace) -> Outcome:
    from ...sim.exports.exporting import export

    with closing(ProgressLine("Exporting")) as line:
        count = export(
            options.recording, options.to, options.out, options.sensor,
            points=options.points, start_time_s=options.start_time, progress=line.show,
        )  # fmt: skip
    facts = {"out": str(options.out), "format": options.to, "samples": count}
    return Outcome(facts, f"Wrote {count:,} samples to {options.out}")
