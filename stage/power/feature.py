"""Power lines as a scene feature."""

from pathlib import Path
from typing import Any

from bpy.types import Scene

from ...sim.base.steps import Steps
from ...sim.maps.map_files import find_files
from ...sim.power.settings import MAST_CLASS, WIRE_CLASS
from ...sim.simulation.scenario import Scenario
from ..data import caches
from ..features.feature import Feature
from .power_lines import are_power_lines_stale, build_power_lines, power_line_counts


class PowerFeature(Feature):
    keys = ("power_lines",)
    cache_kinds = (caches.POWER,)
    classes = (MAST_CLASS, WIRE_CLASS)

    def build(self, scene: Scene, scenario: Scenario) -> Steps[None]:
        if scenario.power_lines or are_power_lines_stale(scene):
            yield from build_power_lines.steps(scene)

    def stale_warning(self, scene: Scene) -> str:
        warning = "The power lines were not built from their present settings."
        return f"{warning} Press Build Power Lines." if are_power_lines_stale(scene) else ""

    def summary(self, scene: Scene) -> tuple[dict[str, Any], list[str]]:
        counts = power_line_counts(scene)
        line = "Power lines: {lines:,}, with {masts:,} masts".format(**counts)
        return {"power_lines": counts}, [line] if counts["masts"] else []

    def inputs(self, scene: Scene, scenario: Scenario, is_built: bool) -> list[Path]:
        return find_files(scenario.power_lines.map) if is_built else []


FEATURE = PowerFeature()
