"""Describe, probe, export and simulate GADEN gas logs."""

import argparse
from contextlib import closing
from pathlib import Path

from ...sim.base.errors import InputError
from ...sim.base.files import check_output_file, write_whole
from ...sim.base.progress import ProgressLine
from ...stage.files.sources import prefix_errors
from ...stage.runtime.environment import require_blender
from . import Outcome
from .flags import add_out_flag, add_subcommands


def add_arguments(parser: argparse.ArgumentParser) -> None:
    info, probe, export, simulate = add_subcommands(parser, _info, _probe, _export, _simulate)
    for reader in (info, probe, export):
        reader.add_argument("logs", type=Path, help="a project, scene file, simulation or results")
    for reader in (info, export):
        reader.add_argument("--interval", type=float, metavar="S", help="seconds from log to log")
    probe.add_argument(
        "--points", type=Path, required=True, metavar="IN.csv", help="iteration,x,y,z"
    )
    add_out_flag(probe, "OUT.csv", "the table of results")
    export.add_argument("--to", type=str.lower, choices=("vdb", "npy"), default="vdb")
    export.add_argument("--first", type=int, default=-1, metavar="N", help="the first iteration")
    export.add_argument("--last", type=int, metavar="N", help="the last iteration")
    export.add_argument("--voxel", type=float, metavar="M", help="in place of the logs' cell size")
    simulate.add_argument("leak", type=Path, nargs="?", help="a TOML file that describes the leak")
    for writer in (export, simulate):
        add_out_flag(writer, "DIR", "a new or empty folder")


def execute(options: argparse.Namespace) -> Outcome:
    for flag, low, high in (("interval", 1e-4, 1e5), ("voxel", 1e-3, 1e3)):
        if (value := getattr(options, flag, None)) is not None and not low <= value <= high:
            raise InputError(f"--{flag}: is {value:g}. Give a number from {low:g} to {high:g}.")
    return options.subcommand(options)


def _info(options: argparse.Namespace) -> Outcome:
    """Describe every simulation in a project or a folder."""
    from ...sim.gas.gaden.folders import find_runs
    from ...sim.gas.logs import GasLog
    from ...sim.gas.summaries import facts_of, summary_of

    facts = [facts_of(GasLog(run, options.interval)) for run in find_runs(options.logs)]
    return Outcome({"simulations": facts}, "\n\n".join(map(summary_of, facts)))


def _probe(options: argparse.Namespace) -> Outcome:
    """Write the concentration and the wind at the points that a CSV file lists."""
    from ...sim.gas.logs import open_gas_logs
    from ...sim.gas.probes import probe_table

    check_output_file(options.out, (".csv",))
    if options.out.resolve() == options.points.resolve():
        raise InputError(f"{options.out}: is the file of points. Choose another name.")
    text = probe_table(open_gas_logs(options.logs), options.points)
    write_whole(options.out, text)
    rows = text.count("\n") - 1
    facts = {"out": str(options.out), "points": rows}
    return Outcome(facts, f"Wrote {rows:,} rows to {options.out}")


def _export(options: argparse.Namespace) -> Outcome:
    """Write the concentration and the wind as grids."""
    from ...sim.gas.exports import Writer, export_grids, write_npy
    from ...sim.gas.logs import open_gas_logs

    logs = open_gas_logs(options.logs, options.interval)
    write: Writer = write_npy
    if options.to == "vdb":
        require_blender()
        from ...stage.gas.vdb import write_vdb

        write = write_vdb
    span = options.first, options.last
    with closing(ProgressLine("Exporting", "logs")) as line:
        count = export_grids(logs, options.out, options.to, write, span, options.voxel, line.show)
    facts = {"out": str(options.out), "logs": count}
    return Outcome(facts, f"Wrote {count:,} logs to {options.out}")


def _simulate(options: argparse.Namespace) -> Outcome:
    """Simulate a leak, and write it as a GADEN 3 project."""
    from ...sim.gas.simulator.leaks import LeakSettings, load_leak
    from ...sim.gas.simulator.projects import simulate_leak

    leak = load_leak(options.leak) if options.leak else LeakSettings()
    with (
        prefix_errors(options.leak or options.out, options.out),
        closing(ProgressLine("Simulating", "logs")) as line,
    ):
        result = simulate_leak(leak, options.out, line.show)
    summary = (
        f"Wrote {result.logs:,} logs to {options.out}\n"
        f"Of {result.released_mol:.4g} mol of {leak.gas}, {result.left_mol:.4g} have left the site"
    )
    return Outcome({"out": str(options.out), **vars(result)}, summary)
