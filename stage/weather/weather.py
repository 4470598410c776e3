"""The weather in Blender's own renders: one object, which no sensor sees."""

from bpy.types import Scene

from ...sim.weather.settings import WeatherSettings
from ...sim.weather.veils import airlight, veil_of
from ..data import caches, property_groups
from ..data.units import metres_per_unit
from .ambient_light import mean_radiance
from .volumes import fog_mesh, keep_out_of_lighting


def weather_settings(scene: Scene) -> WeatherSettings:
    return property_groups.read(scene.sensorscape.weather, WeatherSettings, "Weather")


def show_weather(scene: Scene) -> None:
    """Replaces the fog with one for the present settings and sky. In clear air there is none."""
    settings, unit_m = weather_settings(scene), metres_per_unit(scene)
    camera_height_m = scene.camera.matrix_world.translation.z * unit_m if scene.camera else 0.0
    caches.remove(caches.find(scene, caches.FOG))
    if veil := veil_of(settings, camera_height_m):
        mesh = fog_mesh("Fog", veil, airlight(veil, mean_radiance(scene)), unit_m)
        obj = caches.add(scene, caches.FOG, "Fog", mesh, caches.digest(settings))
        obj.hide_viewport = obj.hide_select = True  # its size would spoil framing the view
        keep_out_of_lighting(obj)
    caches.move_to_collection(scene, caches.WEATHER)


def is_weather_stale(scene: Scene) -> bool:
    settings = weather_settings(scene)
    built = [caches.built_from(scene, obj) for obj in caches.find(scene, caches.FOG)]
    return built != [caches.digest(settings)] * bool(settings)
