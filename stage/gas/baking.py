"""Baking the looks of gas, so that they play without the logs and without Sensorscape."""

import dataclasses
import math
import re
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.types import Scene

from ...sim.base.errors import InputError
from ...sim.base.files import StrPath, whole_folder
from ...sim.base.steps import Step, Steps, checkpoint, run_in_thread, stepwise
from ...sim.gas.plumes import Plume
from ..data.units import LAST_FRAME, frames_per_second
from ..rigs.animation import add_keys
from .instancing import SHOWN
from .looks import POINTS_OF, GasLook, looks_in
from .playback import build_looks
from .points import write_points
from .vdb import write_look

MAX_BAKED_POINTS = 30_000_000
_OUR_FILE = re.compile(r"\d+_\d{6,}\.vdb")


@stepwise
def bake_looks(scene: Scene, folder: StrPath | None) -> Steps[int]:
    """Does the work of `bake_gas`."""
    build_looks(scene)
    fps, looks = frames_per_second(scene), looks_in(scene)
    last = max(scene.frame_end - scene.frame_start, math.ceil(scene.sensorscape.duration_s * fps))
    times_s = np.arange(min(last, LAST_FRAME) + 1) / fps
    bakes = [_Bake(look, plume, times_s) for look in looks if (plume := look.plume(scene))]
    volumes = [bake for bake in bakes if bake.look.kind == "volume"]
    others = [bake for bake in bakes if bake not in volumes]
    points = yield from run_in_thread("Baking puffs", lambda: [bake.points() for bake in others])
    if volumes:
        yield from _bake_volumes(volumes, _checked_folder(folder), scene)
    for bake, logs in zip(others, points, strict=True):
        tree = bake.look.obj.modifiers[0].node_group
        write_points(bake.look.obj.data, logs)
        bake.key(tree, f'nodes["{SHOWN}"].outputs[0].default_value', scene)
    return sum(len(bake.iterations) for bake in bakes)


class _Bake:
    """The logs that one look shows over the frames, numbered in the order of their first use."""

    def __init__(self, look: GasLook, plume: Plume, times_s: np.ndarray) -> None:
        self.look, self.plume = look, plume
        by_frame = [plume.iteration_at(time_s) for time_s in times_s]
        self.iterations = {iteration: n for n, iteration in enumerate(dict.fromkeys(by_frame))}
        self._numbers = np.array([self.iterations[iteration] for iteration in by_frame])

    def points(self) -> list[dict[str, np.ndarray]]:
        logs, count = list[dict[str, np.ndarray]](), 0
        for iteration in self.iterations:
            checkpoint(len(logs), len(self.iterations))
            logs.append(POINTS_OF[self.look.kind](self.plume, iteration))
            if (count := count + len(logs[-1]["position"])) > MAX_BAKED_POINTS:
                raise InputError(
                    f"Gas '{self.plume.settings.name}' would bake over {MAX_BAKED_POINTS:,} puffs. "
                    "Shorten the frame range, raise the threshold, or choose the volume."
                )
        return logs

    def key(self, owner: Any, path: str, scene: Scene) -> None:
        """Animates a property to be the number of the log that shows."""
        changes = np.flatnonzero(np.diff(self._numbers, prepend=-1))
        add_keys(owner, path, scene.frame_start + changes, self._numbers[changes], "CONSTANT")
        dataclasses.replace(self.look, is_baked=True).store()


def _bake_volumes(bakes: list[_Bake], folder: Path, scene: Scene) -> Steps[None]:
    # Blender caches volumes by their paths, so a new bake takes new names.
    taken = (int(path.name.split("_")[0]) for path in folder.glob("*.vdb"))
    series = dict(enumerate(bakes, max(taken, default=0) + 1))
    with whole_folder(folder, replace=True) as draft:
        for prefix, bake in series.items():
            for iteration, number in bake.iterations.items():
                yield Step("Baking volumes", share=number / len(bake.iterations))
                path = draft / f"{prefix}_{number + 1:06d}.vdb"
                write_look(path, bake.plume, iteration)
    for prefix, bake in series.items():
        volume, first = bake.look.obj.data, str(folder / f"{prefix}_{1:06d}.vdb")
        volume.filepath = bpy.path.relpath(first) if bpy.data.filepath else first
        # A sequence of one frame that never ends leaves the choice of file to the offset.
        volume.is_sequence, volume.frame_duration, volume.sequence_mode = True, 1, "EXTEND"
        bake.key(volume, "frame_offset", scene)


def _checked_folder(chosen: StrPath | None) -> Path:
    if not chosen and not bpy.data.filepath:
        raise InputError("Volumes are baked beside the .blend file. Save it first.")
    blend = Path(bpy.data.filepath)
    folder = Path(chosen or blend.with_name(f"{blend.stem}_gas")).absolute()
    if folder.is_dir() and not all(_OUR_FILE.fullmatch(path.name) for path in folder.iterdir()):
        raise InputError(f"{folder}: holds other files than baked gas. Move them away.")
    return folder
