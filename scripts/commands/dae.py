"""Describe and simplify COLLADA files and Gazebo models."""

import argparse
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import numpy as np

from ...sim.base.errors import InputError
from ...sim.base.progress import ProgressLine
from ...sim.geometry.bounds import bounds_of
from ...sim.mesh.simplify.settings import SimplifySettings
from . import Outcome
from .flags import add_actions, add_model_flags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    info, simplify = add_actions(parser, _info, _simplify)
    for subparser, other in ((info, "a Gazebo model"), (simplify, "a folder")):
        text = f"a .dae or .stl file, or {other}"
        subparser.add_argument("source", type=Path, metavar="IN", help=text)
        add_model_flags(subparser)
    add = simplify.add_argument
    add("out", type=Path, metavar="OUT", help="a file, or a new or empty folder")
    for flag, kind, name, text in (
        ("--ratio", float, "R", "the share of triangles to keep"),
        ("--triangles", int, "N", "the number of triangles to keep in each file"),
        ("--distance", float, "M", "how far the surface may move"),
    ):
        text += "; repeat it for more levels of detail"
        add(flag, type=kind, action="append", default=[], metavar=name, help=text)
    add("--report", type=Path, metavar="FILE.html", help="write a page of pictures")
    add("--stl", action="store_true", help="simplify a folder's STL files too")
    add("--copy-textures", action="store_true", help="copy textures that lie outside the output")
    add("--overwrite", action="store_true", help="allow replacing the input, or files in OUT")


def _info(options: argparse.Namespace) -> Outcome:
    """Print a model's triangles, size, materials and textures."""
    from ...io_collada_simplify.model_files import model_facts

    facts = model_facts(options.source, options.up_axis, options.unit)
    lines = ["{triangles:,} triangles and {lines:,} lines, in {meshes:,} meshes".format(**facts)]
    if facts["bounds_m"]:
        size_m = np.ptp(facts["bounds_m"], axis=0)
        lines.append("Size: {:.4g} x {:.4g} x {:.4g} m, with z up".format(*size_m))
    if "version" in facts:
        lines += ["COLLADA {version}, with {up_axis} up and a unit of {unit_m:g} m".format(**facts)]
    lines.append(f"Materials: {', '.join(facts['materials']) or 'none'}")
    lines += [f"Texture: {path}" for path in facts["textures"]]
    return Outcome(facts, "\n".join(lines))


def _simplify(options: argparse.Namespace) -> Outcome:
    """Write a copy that has fewer triangles and is otherwise unchanged."""
    from ...io_collada_simplify.simplifying import simplify_dae

    unit = "files" if options.source.is_dir() else "triangles"
    with closing(ProgressLine("Simplifying", unit)) as line:
        files = simplify_dae(
            options.source, options.out, *_levels(options), up_axis=options.up_axis,
            unit_m=options.unit, stl=options.stl, copy_textures=options.copy_textures,
            overwrite=options.overwrite, report=options.report, progress=line.show,
        )  # fmt: skip
    first = [file for file in files if not file.level]
    boxes = [file.bounds_m for file in first if file.bounds_m]
    facts = {
        "triangles": sum(file.triangles for file in first),
        "triangles_before": sum(file.triangles_before for file in first),
        "bounds_m": bounds_of(np.array(boxes)).tolist() if boxes else None,
        "files": [asdict(file) for file in files],
    }
    lines = [
        f"{file.out}: {file.triangles:,} of {file.triangles_before:,} triangles, off by "
        f"{file.mean_error_m:.2g} m on average and {file.max_error_m:.2g} m at most"
        for file in files
    ]
    return Outcome(facts, "\n".join(lines + [f"Open {options.report}"] * bool(options.report)))


def _levels(options: argparse.Namespace) -> list[SimplifySettings]:
    """Returns the settings of each level of detail. A flag that is given once applies to all."""
    given = {"ratio": options.ratio, "triangles": options.triangles, "distance_m": options.distance}
    given = {key: values for key, values in given.items() if values}
    if not given or len({len(values) for values in given.values()} - {1}) > 1:
        raise InputError("Give --ratio, --triangles or --distance: once, or once for each level.")
    return [
        SimplifySettings(**{key: values[level % len(values)] for key, values in given.items()})
        for level in range(max(map(len, given.values())))
    ]
