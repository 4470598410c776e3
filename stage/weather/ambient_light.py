"""The light that falls on fog, which sets how bright the fog is."""

import math
from contextlib import closing

import numpy as np
from bpy.types import Scene

from ..reading.render_scene import RenderScene
from ..runtime.environment import bundled_module

_ROWS, _SAMPLES = 16, 4


def mean_radiance(scene: Scene) -> np.ndarray:
    """Returns the linear colour of the sky and the suns together, spread over all directions."""
    suns = [
        np.multiply(obj.data.color, obj.data.energy)
        for obj in scene.objects
        if obj.type == "LIGHT" and obj.data.type == "SUN" and not obj.hide_render
    ]
    return np.asarray(_mean_sky(scene) + sum(suns) / (4 * math.pi))


def _mean_sky(scene: Scene) -> np.ndarray:
    """Renders a small panorama of the sky at time 0, as only that works for any nodes."""
    with closing(RenderScene(scene, only=(), engine="CYCLES")) as copy:
        lens, render, cycles = copy.camera.data, copy.scene.render, copy.scene.cycles
        lens.type, lens.panorama_type, lens.latitude_min = "PANO", "EQUIRECTANGULAR", 0
        copy.camera.rotation_euler = math.pi / 2, 0, 0
        render.resolution_x, render.resolution_y = 4 * _ROWS, _ROWS
        cycles.device, cycles.samples, cycles.use_denoising = "CPU", _SAMPLES, False
        cycles.film_exposure = 1
        for layer in copy.scene.view_layers:
            layer.samples = 0
        copy.write_as("OPEN_EXR", color_mode="RGB", color_depth="32")
        open_image = bundled_module("OpenImageIO").ImageInput.open
        with copy.rendered_file(0.0, ".exr") as path, closing(open_image(str(path))) as file:
            sky = file.read_image("float")[..., :3]
    sky = np.minimum(sky, np.percentile(sky, 99))  # so few samples meet a sun's disc only by luck
    areas = np.sin((np.arange(_ROWS) + 0.5) / _ROWS * math.pi / 2)  # from the zenith down
    return np.asarray(np.average(sky.mean(axis=1), axis=0, weights=areas))
