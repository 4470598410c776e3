"""Public functions that change one part of a scene, also where the extension is not enabled."""

from pathlib import Path
from typing import Any

import bpy
from bpy.types import Object, Scene

from ...sim.base.files import StrPath
from ...sim.base.steps import Steps, stepwise
from ...sim.models.settings import ModelSettings
from ..addon.properties import ensure_registered
from ..gas.baking import bake_looks
from ..models.placing import add_model, key_model_paths


@stepwise
def import_model(file: StrPath, scene: Scene | None = None, **settings: Any) -> Steps[Object]:
    """Adds a model to a scene, by default the active one. `settings` are a `[[model]]`'s keys."""
    ensure_registered()
    scene = scene or bpy.context.scene
    model = ModelSettings(file=(str(Path(file).absolute()),), **settings)
    obj = yield from add_model.steps(scene, model)
    key_model_paths(scene, scene.sensorscape.duration_s)
    return obj


@stepwise
def bake_gas(scene: Scene | None = None, folder: StrPath | None = None) -> Steps[int]:
    """Bakes the scene's frames, and its duration if that is longer. Gives the logs' number.

    Puffs and arrows go into the file itself. Volumes go into `folder`, by default `<name>_gas`
    beside the .blend file, in place of an earlier bake's.
    """
    ensure_registered()
    return (yield from bake_looks.steps(scene or bpy.context.scene, folder))
