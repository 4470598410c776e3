"""Describe and simplify COLLADA files and Gazebo models."""

import argparse
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from ...sim.base.errors import InputError
from ...sim.base.progress import ProgressLine
from ...sim.geometry.bounds import bounds_of
from ...sim.mesh.simplify.settings import SimplifySettings
from ...sim.models.settings import UP_AXES
from . import Outcome


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")

    def add(action: Any, what: str) -> argparse.ArgumentParser:
        name, text = action.__name__.strip("_"), action.__doc__
        own = actions.add_parser(name, help=text, description=text, allow_abbrev=False)
        own.set_defaults(act=action)
        own.add_argument("source", type=Path, metavar="IN", help=what)
        own.add_argument("--up-axis", type=str.lower, choices=UP_AXES, default="auto")
        own.add_argument("--unit", type=float, metavar="M", help="in place of the declared unit")
        own.add_argument("--json", action="store_true", help="print one JSON object")
        return own

    add(_info, "a .dae or .stl file, or a Gazebo model")
    simplify = add(_simplify, "a .dae or .stl file, or a folder")
    simplify.add_argument("out", type=Path, metavar="OUT", help="a file, or a new or empty folder")
    for flag, kind, name, text in (
        ("--ratio", float, "R", "the share of triangles to keep"),
        ("--triangles", int, "N", "how many to keep in each file"),
        ("--distance", float, "M", "how far the surface may move"),
    ):
        more = f"{text}; repeat it for more levels of detail"
        simplify.add_argument(flag, type=kind, action="append", default=[], metavar=name, help=more)
    simplify.add_argument("--report", type=Path, metavar="FILE.html", help="errors and pictures")
    for flag, text in (
        ("--stl", "simplify a folder's STL files too"),
        ("--copy-textures", "copy textures that lie outside the output"),
        ("--overwrite", "allow replacing the input, or files in OUT"),
    ):
        simplify.add_argument(flag, action="store_true", help=text)


def execute(options: argparse.Namespace) -> Outcome:
    outcome: Outcome = options.act(options)
    return outcome


def _info(options: argparse.Namespace) -> Outcome:
    """Give a model's triangles, size, materials and textures."""
    from ...io_collada_simplify.model_files import model_facts

    facts = model_facts(options.source, options.up_axis, options.unit)
    lines = ["{triangles:,} triangles and {lines:,} lines, in {meshes:,} meshes".format(**facts)]
    if facts["bounds_m"]:
        size_m = np.ptp(facts["bounds_m"], axis=0)
        lines.append("Size: {:.4g} x {:.4g} x {:.4g} m, with z up".format(*size_m))
    if "version" in facts:
        lines.append(
            "COLLADA {version}, with {up_axis} up and a unit of {unit_m:g} m".format(**facts)
        )
    lines.append(f"Materials: {', '.join(facts['materials']) or 'none'}")
    lines += [f"Texture: {path}" for path in facts["textures"]]
    return Outcome(facts, "\n".join(lines))


def _simplify(options: argparse.Namespace) -> Outcome:
    """Write a copy with fewer triangles, and all else as it was."""
    from ...io_collada_simplify.simplifying import simplify_dae

    with closing(
        ProgressLine("Simplifying", "files" if options.source.is_dir() else "triangles")
    ) as line:
        files = simplify_dae(
            options.source, options.out, *_levels(options), up_axis=options.up_axis,
            unit_m=options.unit, stl=options.stl, copy_textures=options.copy_textures,
            overwrite=options.overwrite, report=options.report, progress=line.show,
        )  # fmt: skip
    first = [own for own in files if not own.level]
    boxes = [own.bounds_m for own in first if own.bounds_m]
    facts = {
        "triangles": sum(own.triangles for own in first),
        "triangles_before": sum(own.triangles_before for own in first),
        "bounds_m": bounds_of(np.array(boxes)).tolist() if boxes else None,
        "files": [asdict(own) | {"source": str(own.source), "out": str(own.out)} for own in files],
    }
    lines = [
        f"{own.out}: {own.triangles:,} of {own.triangles_before:,} triangles, off by "
        f"{own.mean_error_m:.2g} m in the mean and {own.max_error_m:.2g} m at most"
        for own in files
    ]
    return Outcome(facts, "\n".join(lines + [f"Open {options.report}"] * bool(options.report)))


def _levels(options: argparse.Namespace) -> list[SimplifySettings]:
    """A flag that is given once holds for all levels."""
    given = {"ratio": options.ratio, "triangles": options.triangles, "distance_m": options.distance}
    given = {key: values for key, values in given.items() if values}
    if not given or len({len(values) for values in given.values()} - {1}) > 1:
        raise InputError("Give --ratio, --triangles or --distance: once, or once for each level.")
    return [
        SimplifySettings(**{key: values[level % len(values)] for key, values in given.items()})
        for level in range(max(map(len, given.values())))
    ]
