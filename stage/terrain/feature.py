"""The terrain as a scene feature."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from bpy.types import Object, Scene

from ...sim.base.network import is_url
from ...sim.base.steps import Steps
from ...sim.maps.map_files import files_behind
from ...sim.settings.tables import paths_in
from ...sim.simulation.scenario import Scenario
from ...sim.world.labels import TERRAIN_CLASS
from ..data import caches
from ..data.checks import is_animated
from ..data.units import metres_per_unit
from ..features.feature import Feature
from . import terrain


class MapFeature(Feature):
    """A feature that reads rasters, which may have sidecar files."""

    def files_behind(self, path: Path) -> list[Path]:
        return super().files_behind(path) if path.suffix == ".py" else files_behind(str(path))

    def map_paths(self, scenario: Scenario) -> list[str]:
        raise NotImplementedError

    def inputs(self, scene: Scene, scenario: Scenario, is_built: bool) -> Iterator[Path]:
        if is_built or terrain.is_streamed(scene):  # a streamed one reads its maps while recording
            for path in self.map_paths(scenario):
                yield from () if is_url(path) else self.files_behind(Path(path))


class TerrainFeature(MapFeature):
    keys = ("terrain", "streaming")
    classes = (TERRAIN_CLASS,)

    def build(self, scene: Scene, scenario: Scenario) -> Steps[None]:
        if scenario.terrain:
            yield from terrain.build_terrain.steps(scene)

    def read(self, scene: Scene) -> dict[str, Any]:
        return {"terrain": terrain.terrain_settings(scene)}

    def stale_warning(self, scene: Scene) -> str:
        warning = "The terrain was not built from its present settings. Press Build Terrain."
        return warning if terrain.is_terrain_stale(scene) else ""

    def summary(self, scene: Scene) -> tuple[dict[str, Any], list[str]]:
        if not (facts := terrain.terrain_facts(scene)):
            return {"terrain": None}, []
        del facts["imagery_m"]
        line = "Terrain: {:,.0f} x {:,.0f} m, {:,.1f} to {:,.1f} m high"
        return {"terrain": facts}, [line.format(*facts["size_m"], *facts["elevation_m"])]

    def reproduces(self, scene: Scene, obj: Object) -> bool | None:
        if obj.sensorscape.cache != caches.TERRAIN:
            return None
        is_moved = np.any([obj.location, obj.rotation_euler]) or obj.parent or is_animated(obj)
        is_to_scale = np.allclose(np.multiply(obj.scale, metres_per_unit(scene)), 1)
        return is_to_scale and not (is_moved or obj.hide_render)

    def map_paths(self, scenario: Scenario) -> list[str]:
        return paths_in(scenario.terrain) if scenario.terrain else []


FEATURE = TerrainFeature()
