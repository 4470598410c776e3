"""Describe, probe, export and simulate GADEN gas logs."""

import argparse
from contextlib import closing
from pathlib import Path

from ...sim.base.errors import InputError
from ...sim.base.files import check_output_file, write_whole
from ...sim.base.progress import ProgressLine, announce
from ...stage.files.sources import prefix_errors
from ...stage.runtime.environment import require_blender
from . import Outcome
from .flags import add_actions, add_out_flag


def add_arguments(parser: argparse.ArgumentParser) -> None:
    info, probe, export, simulate = add_actions(parser, _info, _probe, _export, _simulate)
    for reader in (info, probe, export):
        reader.add_argument("logs", type=Path, help="a project, scene file, simulation or results")
    for reader in (info, export):
        reader.add_argument("--interval", type=float, metavar="S", help="seconds from log to log")
    text = "a table with the columns iteration,x,y,z"
    probe.add_argument("--points", type=Path, required=True, metavar="IN.csv", help=text)
    add_out_flag(probe, "OUT.csv", "the table of results")
    add = export.add_argument
    add("--to", type=str.lower, choices=("vdb", "npy"), default="vdb", help="the files' format")
    add("--first", type=int, default=-1, metavar="N", help="the first iteration to export")
    add("--last", type=int, metavar="N", help="the last iteration to export")
    add("--voxel", type=float, metavar="M", help="the voxel size; by default the logs' cell size")
    simulate.add_argument("leak", type=Path, nargs="?", help="a TOML file that describes the leak")
    for writer in (export, simulate):
        add_out_flag(writer, "DIR", "a new or empty folder")


def _check_ranges(options: argparse.Namespace) -> None:
    for flag, low, high in (("interval", 1e-4, 1e5), ("voxel", 1e-3, 1e3)):
        if (value := getattr(options, flag, None)) is not None and not low <= value <= high:
            raise InputError(f"--{flag}: is {value:g}. Give a number from {low:g} to {high:g}.")


def _info(options: argparse.Namespace) -> Outcome:
    """Describe every simulation in a project or a folder."""
    from ...sim.gas.gaden.folders import find_runs
    from ...sim.gas.logs import GasLog
    from ...sim.gas.summaries import facts_of, summary_of

    _check_ranges(options)
    facts = [facts_of(GasLog(run, options.interval)) for run in find_runs(options.logs)]
    return Outcome({"simulations": facts}, "\n\n".join(map(summary_of, facts)))


def _probe(options: argparse.Namespace) -> Outcome:
    """Write the concentration and the wind at the points that a CSV file lists."""
    from ...sim.gas.exports import probe_table
    from ...sim.gas.logs import open_gas_logs

    check_output_file(options.out, (".csv",))
    if options.out.resolve() == options.points.resolve():
        raise InputError(f"{options.out}: is the file of points. Choose another name.")
    text = probe_table(open_gas_logs(options.logs), options.points)
    write_whole(options.out, text)
    rows = text.count("\n") - 1
    return Outcome({"out": options.out, "points": rows}, f"Wrote {rows:,} rows to {options.out}")


def _export(options: argparse.Namespace) -> Outcome:
    """Write the concentration and the wind as grids."""
    from ...sim.gas.exports import Writer, export_grids, write_npy
    from ...sim.gas.logs import open_gas_logs

    _check_ranges(options)
    logs = open_gas_logs(options.logs, options.interval)
    write: Writer = write_npy
    if options.to == "vdb":
        require_blender()
        from ...stage.gas.vdb import write_vdb

        write = write_vdb
    span = options.first, options.last
    with closing(ProgressLine("Exporting", "logs")) as line:
        count = export_grids(logs, options.out, options.to, write, span, options.voxel, line.show)
    return Outcome({"out": options.out, "logs": count}, f"Wrote {count:,} logs to {options.out}")


def _simulate(options: argparse.Namespace) -> Outcome:
    """Simulate a leak, and write it as a GADEN 3 project."""
    from ...sim.gas.simulator.leaks import LeakSettings, load_leak
    from ...sim.gas.simulator.projects import simulate_leak

    leak = load_leak(options.leak) if options.leak else LeakSettings()
    announce("Preparing the site and its wind")
    line = ProgressLine("Simulating", "steps")
    with prefix_errors(options.leak or options.out, options.out), closing(line):
        result = simulate_leak(leak, options.out, step_progress=line.show)
    summary = (
        f"Wrote {result.logs:,} logs to {options.out}\n"
        f"Of {result.released_mol:.4g} mol of {leak.gas}, {result.left_mol:.4g} have left the site"
    )
    return Outcome({"out": options.out, **vars(result)}, summary)
