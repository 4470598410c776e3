"""Record all the sensors of a scenario or a .blend file."""

import argparse
from contextlib import closing
from pathlib import Path
from typing import Any

from ..outcome import Outcome
from ..progress import ProgressLine
from ..sources import blaming, inputs_digest, open_source


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", type=Path, help="a scenario or a .blend file")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the recording")
    add_ray_arguments(parser)
    parser.add_argument(
        "--overwrite", action="store_true", help="replace an earlier recording in the folder"
    )


def add_ray_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--backend", metavar="B", help="what traces the rays: auto, embree, gpu, cycles or eevee"
    )
    parser.add_argument(
        "--cycles-device", metavar="D", help="for the back end cycles: cpu, gpu, optix, cuda, ..."
    )
    parser.add_argument("--ideal", action="store_true", help="sensors without noise")


def ray_changes(options: argparse.Namespace) -> dict[str, Any]:
    """The settings that the arguments replace, checked before any work is done."""
    from ...sim.scenario import Scenario

    keys = ("backend", "cycles_device", "ideal")
    changes = {key: value for key in keys if (value := getattr(options, key))}
    Scenario(**changes)
    return changes


def execute(options: argparse.Namespace) -> Outcome:
    from ...sim.recording.destination import check_destination

    changes = ray_changes(options)
    # Whether an earlier recording has the same inputs is known only once the scene is open.
    check_destination(options.out, inputs=None, overwrite=True)
    scene = open_source(options.source)
    return record_scene(scene, options.source, options.out, changes, options.overwrite)


def record_scene(
    scene: Any, source: Path, out: Path, changes: dict[str, Any], overwrite: bool = False
) -> Outcome:
    """Records the open scene, which came from `source`."""
    from ...sim.recording import layout
    from ...sim.recording.destination import check_destination
    from ...sim.recording.recorder import record_in_steps
    from ...stage.scenes import open_simulation

    with blaming(source):
        inputs = inputs_digest(scene, source, changes)
    check_destination(out, inputs, overwrite)
    with (
        blaming(source, out),
        open_simulation(scene, **changes) as simulation,
        closing(ProgressLine("Recording")) as line,
    ):
        for progress in record_in_steps(simulation, out, inputs=inputs, overwrite=overwrite):
            line.show(progress.samples_done, progress.samples_total)
        backend = simulation.surroundings.backend
    facts = {
        "out": str(out),
        "report": str(out / layout.REPORT),
        "backend": backend.name,
        "device": backend.device,
        "samples_written": progress.samples_written,
        "samples_kept": progress.samples_kept,
    }
    kept = f" and kept {progress.samples_kept:,}" if progress.samples_kept else ""
    summary = f"Wrote {progress.samples_written:,} samples{kept} in {out}\nOpen {facts['report']}"
    return Outcome(facts, summary)
