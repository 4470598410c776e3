"""The weather as a scene feature."""

from bpy.types import Object, Scene

from ...sim.base.steps import Steps
from ...sim.simulation.scenario import Scenario
from ..data import caches
from ..features.feature import Feature
from .weather import show_weather


class WeatherFeature(Feature):
    keys = ("weather",)
    cache_kinds = (caches.FOG,)

    def build(self, scene: Scene, scenario: Scenario) -> Steps[None]:
        if scenario.weather or caches.find(scene, caches.FOG):  # the sky may have changed
            show_weather(scene)
        yield from ()

    def reproduces(self, scene: Scene, obj: Object) -> bool | None:
        return True if obj.sensorscape.cache == caches.FOG else None  # no sensor sees it


FEATURE = WeatherFeature()
