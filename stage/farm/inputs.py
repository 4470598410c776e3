"""All that a recording depends on, by content and wherever the files lie."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from ...sim.base.files import content_digest
from ...sim.base.network import is_url
from ...sim.base.version import VERSION
from ...sim.gas.summaries import logs_digest
from ...sim.maps.map_files import files_behind, find_files
from ...sim.recording.destination import SOURCE_KIND
from ...sim.settings.tables import paths_in, to_table, with_paths
from ...sim.simulation.scenario import load_scenario
from ..files.sources import is_blend


def inputs_digest(parts: Mapping[str, str]) -> str:
    return _digest(parts)


def input_parts(
    scene: Any, source: Path, changes: Mapping[str, Any], variation: Mapping[str, Any] | None
) -> dict[str, str]:
    """A digest for each setting and file of the open source, by a name that its user knows."""
    found: dict[str, list[str]] = {}
    parts = {
        "the release": VERSION,
        SOURCE_KIND: is_blend(source),
        "the variations": variation,
        **{f"--{key}": own for key, own in changes.items()},
    }
    if not is_blend(source):
        parts |= to_table(
            with_paths(
                load_scenario(source), lambda path: path if is_url(path) else Path(path).name
            )
        )
        del parts["variations"]  # a higher count changes no recording
    for name, digest in _files(scene, reads_maps=bool(variation) or not is_blend(source)):
        found.setdefault(name, []).append(digest)
    return {
        name: _digest(value)[:16]
        for name, value in (parts | {n: sorted(own) for n, own in found.items()}).items()
    }


def _files(scene: Any, reads_maps: bool) -> Iterator[tuple[str, str]]:
    from ..assets.asset_files import asset_digests
    from ..data.model_objects import model_objects
    from ..scenes.blend_files import files_in_use
    from ..scenes.scenes import read_scenario
    from ..terrain.terrain import is_streamed

    scenario = read_scenario(scene)
    paths = files_in_use() + [Path(path) for rig in scenario.rig for path in paths_in(rig)]
    if reads_maps or is_streamed(scene):  # which reads its maps while it records
        rasters = [path for layer in scenario.vegetation for path in layer.map]
        rasters += paths_in(scenario.terrain) if scenario.terrain else []
        paths += _behind(rasters, scenario.terrain.provider if scenario.terrain else ())
        paths += find_files(scenario.power_lines.map) if reads_maps else []
    yield from ((f"the file {path.name}", content_digest(path)) for path in paths if path.is_file())
    yield from (("a plant's asset", digest) for digest in asset_digests())
    yield from (
        (f"the model {own.name}", own.sensorscape.built_from) for own in model_objects(scene)
    )
    for gas in scenario.gas:
        if Path(gas.logs[0]).exists():
            yield f"the logs of {gas.name}", logs_digest(Path(gas.logs[0]))
    yield "a rig's path", _digest([[rig.waypoints_m, rig.goals_m] for rig in scenario.rig])


def _behind(patterns: Iterable[str], code: tuple[str, ...]) -> list[Path]:
    local = (own for own in patterns if not is_url(own))
    return [path for own in local for path in ([Path(own)] if own in code else files_behind(own))]


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
