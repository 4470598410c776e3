"""The weather in Blender's own renders: two objects, which no sensor sees."""

from typing import Any

from bpy.types import Object, Scene

from ...sim.weather.settings import WeatherSettings
from ...sim.weather.veils import airlight, veil_of
from ..data import caches, property_groups
from ..data.units import metres_per_unit
from .ambient_light import mean_radiance
from .volumes import backdrop_mesh, fog_mesh, keep_out_of_lighting, place_backdrop


def weather_settings(scene: Scene) -> WeatherSettings:
    return property_groups.read(scene.sensorscape.weather, WeatherSettings, "Weather")


def show_weather(scene: Scene) -> None:
    """Replaces the fog with one for the present settings and sky. In clear air there is none."""
    settings, unit_m = weather_settings(scene), metres_per_unit(scene)
    camera_height_m = scene.camera.matrix_world.translation.z * unit_m if scene.camera else 0.0
    caches.remove(caches.find(scene, caches.FOG))
    if veil := veil_of(settings, camera_height_m):
        look = "Fog", veil, airlight(veil, mean_radiance(scene)), unit_m
        _add_hidden(scene, fog_mesh(*look), settings)
        if has_camera(scene):
            backdrop = _add_hidden(scene, backdrop_mesh(*look), settings)
            place_backdrop(backdrop, scene.camera.data.clip_end)
            for kind in ("COPY_LOCATION", "COPY_ROTATION"):
                backdrop.constraints.new(kind).target = scene.camera
    caches.move_to_collection(scene, caches.WEATHER)


def has_camera(scene: Scene) -> bool:
    return bool(scene.camera and scene.camera.type == "CAMERA")


def is_weather_stale(scene: Scene) -> bool:
    settings = weather_settings(scene)
    built = {caches.built_from(scene, obj) for obj in caches.find(scene, caches.FOG)}
    return built != ({caches.digest(settings)} if settings else set())


def _add_hidden(scene: Scene, mesh: Any, settings: WeatherSettings) -> Object:
    obj = caches.add(scene, caches.FOG, "Fog", mesh, caches.digest(settings))
    obj.hide_viewport = obj.hide_select = True  # its size would spoil framing the view
    keep_out_of_lighting(obj)
    return obj
