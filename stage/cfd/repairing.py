"""Inspecting and repairing files or a scene. Blender is loaded only for what needs it."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from ...io_collada_simplify.model_files import read_model
from ...sim.base.errors import InputError
from ...sim.cfd.inspection import Inspection, inspect
from ...sim.cfd.repairing import Repair, repair
from ...sim.cfd.settings import CfdSettings
from ...sim.cfd.soups import PlacedTriangles, Soup, pieces_of
from ..files.sources import is_blend, open_source
from ..runtime.environment import require_blender


def inspect_models(
    models: Any, settings: CfdSettings | None = None, **overrides: Any
) -> Inspection:
    """`models` is a Blender scene, a path or several. `overrides` are `up_axis` and `unit_m`."""
    settings = settings or CfdSettings()
    return inspect(read_soup(models, settings, **overrides).corners_m, settings.thinnest_m)


def repair_models(models: Any, settings: CfdSettings, **overrides: Any) -> Repair:
    """Takes what `inspect_models` takes."""
    return repair(read_soup(models, settings, **overrides), settings)


def read_soup(models: Any, settings: CfdSettings, **overrides: Any) -> Soup:
    models = [models] if isinstance(models, str | PathLike) else models
    if isinstance(models, Sequence):
        pieces = _read_files(list(map(Path, models)), overrides)
    else:
        pieces = _blender_reader().scene_pieces(models)
    return Soup.of(pieces, settings.foliage == "solid")


def _read_files(paths: list[Path], overrides: dict[str, Any]) -> list[PlacedTriangles]:
    scenes = [path for path in paths if is_blend(path) or path.suffix.lower() == ".toml"]
    if scenes[1:]:
        raise InputError(f"{scenes[1]}: is a second scene. Give one, with any number of models.")
    if scenes == paths and (overrides.get("unit_m") or overrides.get("up_axis", "auto") != "auto"):
        raise InputError(f"{scenes[0]}: a scene has its own unit and axes. Change them in Blender.")
    pieces = _blender_reader().scene_pieces(open_source(scenes[0])) if scenes else []
    for path in (path for path in paths if path not in scenes):
        model = read_model(path, **overrides)
        if any(node.file for node, _ in model.walk()):  # a format that only Blender imports
            pieces += _blender_reader().file_pieces(path, overrides)
        else:
            pieces += pieces_of(model)
    return pieces


def _blender_reader() -> Any:
    require_blender()
    from . import reading

    return reading
