"""A command's source, which is a scenario or a .blend file."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..sim.errors import InputError
from ..sim.files import content_digest
from ..sim.network import is_url
from ..sim.version import VERSION
from .environment import require_blender
from .progress import announce

_NOT_RASTERS = (".json", ".geojson", ".py", ".blend")


def is_blend(source: Path) -> bool:
    return source.suffix.lower() == ".blend"


@contextmanager
def blaming(source: Path, *unless_about: Path) -> Iterator[None]:
    """Names the source in errors about its settings, which know only their key or object."""
    try:
        yield
    except InputError as error:
        named = (source, *unless_about)
        if str(error).startswith(
            tuple(f"{path}{end}" for path in named for end in (":", ",", os.sep))
        ):
            raise
        raise InputError(f"{source}: {error}") from error


def open_source(source: Path) -> Any:
    """Opens or builds the scene."""
    from ..sim.scenario import load_scenario

    scenario = None if is_blend(source) else load_scenario(source)
    require_blender()
    from ..stage.blend_files import open_blend
    from ..stage.scenes import build_scene

    if scenario is None:
        return open_blend(source)
    announce(f"Building the scene of {source}")
    with blaming(source):
        return build_scene(scenario)


def inputs_digest(scene: Any, source: Path, changes: dict[str, Any]) -> str:
    """Identifies all that a recording of the open source depends on, wherever the files lie."""
    from ..sim.gas.summaries import logs_digest
    from ..sim.maps.map_files import files_behind, find_files
    from ..sim.scenario import load_scenario
    from ..sim.settings.tables import paths_in, to_table, with_paths
    from ..stage.asset_files import asset_digests
    from ..stage.blend_files import files_in_use
    from ..stage.gas.objects import read_gases
    from ..stage.models.objects import model_objects
    from ..stage.rigs import read_rigs
    from ..stage.terrain import is_streamed, terrain_settings
    from ..stage.vegetation import vegetation_layers

    logs = [Path(gas.logs[0]) for gas in read_gases(scene)]
    of_rigs = [Path(path) for rig in read_rigs(scene) for path in paths_in(rig)]
    scenario = None if is_blend(source) else load_scenario(source)
    plants = [model for layer in vegetation_layers(scene) for model in layer.models]
    loaded = {
        path for own in (*plants, *(scenario.model if scenario else ())) for path in paths_in(own)
    }

    def contents(pattern: str) -> str:
        if is_url(pattern):
            return pattern
        if Path(pattern) in logs + of_rigs or pattern in loaded:
            return "digested below"
        is_raster = Path(pattern).suffix.lower() not in _NOT_RASTERS
        files = files_behind(pattern) if is_raster else find_files([pattern])
        return " ".join(map(content_digest, files))

    settings = scenario and to_table(with_paths(scenario, contents))
    parts = [VERSION, settings, changes, sorted(map(content_digest, files_in_use()))]
    if is_blend(source) and is_streamed(scene):  # it reads its maps while it records
        streamed = [terrain_settings(scene), *vegetation_layers(scene)]
        parts += [contents(path) for own in streamed if own for path in paths_in(own)]
    parts += [*asset_digests(), *(own.sensorscape.built_from for own in model_objects(scene))]
    parts += [logs_digest(place) for place in logs if place.exists()]
    parts += [content_digest(path) for path in of_rigs if path.is_file()]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()
