"""Repair models into a closed surface, with an OpenFOAM case and a GADEN project for their air."""

import argparse
from pathlib import Path
from typing import Any

from ...sim.base.errors import InputError, warn
from ...sim.base.files import check_new_folder, write_whole
from ...sim.base.progress import announce
from ...sim.cfd.settings import KEYS_OF_DOMAIN, CfdSettings
from ...sim.models.settings import UP_AXES
from . import Outcome
from .flags import add_setting_flags, given_settings, naming_flags

_FLAGS = {
    "cell_m": "cell-size",
    "inlet_m_s": "inlet-speed",
    "wind_m_s": "wind",
    "drag_per_m": "drag",
}
_BAD_INPUT = 2


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "models", type=Path, nargs="+", metavar="MODEL", help="or a .blend or scenario"
    )
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="new or empty; without it, only inspect"
    )
    parser.add_argument("--up-axis", type=str.lower, choices=UP_AXES, default="auto")
    parser.add_argument("--unit", type=float, metavar="M", help="in place of the declared unit")
    add_setting_flags(parser, CfdSettings, _FLAGS)


def execute(options: argparse.Namespace) -> Outcome:
    from ...sim.cfd.exporting import export_cfd
    from ...sim.cfd.inspection import Welded, fault_title, inspect
    from ...sim.cfd.regions import AirLeakError
    from ...sim.cfd.repairing import repair
    from ...stage.cfd.repairing import read_soup

    with naming_flags(CfdSettings, _FLAGS):
        settings = _settings(options)
    if options.out:
        check_new_folder(options.out)
    soup = read_soup(options.models, settings, up_axis=options.up_axis, unit_m=options.unit)
    try:
        if options.out:
            announce(f"Repairing {len(soup.corners_m):,} triangles")
        with naming_flags(CfdSettings, _FLAGS):
            done = options.out and repair(soup, settings)
    except AirLeakError as error:
        return _leak(error, options.out)
    inspection = inspect(soup.corners_m, settings.thinnest_m)
    if inspection.doubt_about_units:
        warn(inspection.doubt_about_units)
    facts: dict[str, Any] = {"faults": inspection.counts, "triangles_before": len(soup.corners_m)}
    lines = [f"{fault_title(name)}: {n:,}" for name, n in inspection.counts.items()]
    if done:
        if settings.domain == "solids" and len(done.surface.corners_of("inlet", "outlet")):
            warn("These are the solids. For the air between inlets and outlets, give --seed.")
        facts |= {
            "watertight": Welded(done.surface.corners_m).is_closed,
            "volume_m3": done.volume_m3,
            "triangles": len(done.surface.corners_m),
            "was_sound": done.was_sound,
            "patches": {patch.name: patch.kind for patch in done.surface.patches},
            "files": export_cfd(done, options.out),
        }
        lines.append(
            "A closed surface of {triangles:,} triangles and {volume_m3:.6g} m3".format(**facts)
        )
        lines.append(f"Wrote {', '.join(facts['files'])} in {options.out}")
    return Outcome(facts, "\n".join(lines))


def _settings(options: argparse.Namespace) -> CfdSettings:
    values = given_settings(options, CfdSettings)
    if options.out and options.cell_m is None:
        raise InputError("--cell-size is missing. Give the finest detail to keep, in metres.")
    values["domain"] = options.domain or ("indoors" if options.seed_m else "solids")
    for domain in ("outdoors", "indoors"):
        for key in KEYS_OF_DOMAIN[domain]:
            if key in values and key not in KEYS_OF_DOMAIN[values["domain"]]:
                raise InputError(f"{key} has no effect here. Give --domain {domain}, or omit it.")
    return CfdSettings(**values)


def _leak(error: Any, out: Path) -> Outcome:
    """The path lies beside the folder, which stays free for the next try."""
    path, points = out.resolve().with_name(f"{out.resolve().name}_leak.obj"), error.path_m.tolist()
    lines = ["v {:.9g} {:.9g} {:.9g}".format(*point) for point in points]
    write_whole(path, "\n".join([*lines, *(f"l {n} {n + 1}" for n in range(1, len(points))), ""]))
    facts = {
        "error": f"{error} Its way is in {path}.",
        "leak_path_m": points,
        "watertight": False,
    }
    return Outcome(facts, "", _BAD_INPUT)
