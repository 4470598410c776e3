"""All that a recording depends on, by content and wherever the files lie."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ...sim.base.files import content_digest
from ...sim.base.network import is_url
from ...sim.base.version import VERSION
from ...sim.recording.destination import SOURCE_KIND
from ...sim.sensors.registry import SENSOR_TYPES, sensor_type_of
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
    for name, digest in _files(scene, is_built=bool(variation) or not is_blend(source)):
        found.setdefault(name, []).append(digest)
    return {
        name: _digest(value)[:16]
        for name, value in (parts | {n: sorted(own) for n, own in found.items()}).items()
    }


def _files(scene: Any, is_built: bool) -> Iterator[tuple[str, str]]:
    from ..features.feature import features
    from ..scenes.blend_files import files_in_use
    from ..scenes.scenes import read_scenario

    scenario = read_scenario(scene)
    inputs = [
        entry for feature in features() for entry in feature.inputs(scene, scenario, is_built)
    ]
    inputs += [*files_in_use(), *(Path(path) for rig in scenario.rig for path in paths_in(rig))]
    for entry in inputs:
        if not isinstance(entry, Path):
            yield entry
        elif entry.is_file():
            yield f"the file {entry.name}", content_digest(entry)
    yield "a rig's path", _digest([[rig.waypoints_m, rig.goals_m] for rig in scenario.rig])
    for kind in {sensor_type_of(sensor).kind for rig in scenario.rig for sensor in rig.sensors}:
        if source := SENSOR_TYPES.sources.get(kind):
            yield f"the code of the sensor {kind}", source.digest


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
