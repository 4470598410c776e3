"""The weather as a scene feature."""

from bpy.types import Object, Scene

from ...sim.base.steps import Steps
from ...sim.simulation.scenario import Scenario
from ..data import caches
from ..features.feature import Feature
from .weather import has_camera, show_weather


class WeatherFeature(Feature):
    keys = ("weather",)
    cache_kinds = (caches.FOG,)

    def build(self, scene: Scene, scenario: Scenario) -> Steps[None]:
        if scenario.weather or caches.find(scene, caches.FOG):  # the sky may have changed
            show_weather(scene)
        yield from ()

    def prepare(self, scene: Scene, duration_s: float) -> None:
        """Adds the backdrop once there is a camera, as a scenario's rigs come after its weather."""
        if len(caches.find(scene, caches.FOG)) == 1 and has_camera(scene):
            show_weather(scene)

    def reproduces(self, scene: Scene, obj: Object) -> bool | None:
        return True if obj.sensorscape.cache == caches.FOG else None  # no sensor sees it


FEATURE = WeatherFeature()
