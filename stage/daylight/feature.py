"""The sun and the sky as a scene feature."""

from bpy.types import Scene

from ...sim.base.steps import Steps
from ...sim.simulation.scenario import Scenario
from ..features.feature import Feature
from .daylight import add_daylight


class DaylightFeature(Feature):
    keys = ("time", "sun_deg", "cloud_cover")

    def build(self, scene: Scene, scenario: Scenario) -> Steps[None]:
        if any(getattr(scenario, key) for key in self.keys):
            add_daylight(scene)
        yield from ()


FEATURE = DaylightFeature()
