"""Make a wooded valley with a gas leak, and record a flight through it."""

import argparse
from pathlib import Path

from ...sim.base.errors import InputError
from ...sim.base.files import check_output_folder, write_whole
from ...sim.base.progress import announce
from ...stage.runtime.environment import require_blender
from . import Outcome
from .run import outcome_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    text = "a new or empty folder (default: %(default)s)"
    parser.add_argument("--out", type=Path, default="sensorscape-demo", metavar="DIR", help=text)


def execute(options: argparse.Namespace) -> Outcome:
    from ...sim.demo import valley
    from ...sim.recording.destination import folder_contents

    folder: Path = options.out
    scenario, blend = folder / "scenario.toml", folder / "scene.blend"
    check_output_folder(folder)
    is_demo = scenario.is_file() and scenario.read_bytes() == valley.SCENARIO.encode()
    if any(folder_contents(folder)) and not is_demo:
        raise InputError(
            f"{folder}: holds other work. Choose a new or empty folder with --out, "
            "or record an edited demo with 'run'."
        )
    require_blender()
    from ...stage.farm.runs import run
    from ...stage.scenes.blend_files import open_scene, save_blend_copy
    from ...stage.vegetation.vegetation import plant_counts

    announce("Making the maps and the leak")
    write_whole(scenario, valley.SCENARIO)
    valley.write_inputs(folder)
    recorded = outcome_of(run(scenario, folder / "recording"), folder / "recording")
    if not blend.exists():
        save_blend_copy(blend)
    plants = sum(plant_counts(open_scene()).values())
    facts = {**recorded.facts, "scenario": scenario, "blend": blend, "plants": plants}
    return Outcome(facts, f"{recorded.summary}\nEdit {scenario} or {blend}, and 'run' it again")
