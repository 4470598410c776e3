"""A renderer's data passes as arrays, and what the back ends `cycles` and `eevee` share."""

from pathlib import Path

import numpy as np
from bpy.types import Scene

from ...sim.backends.surfaces import SurfaceLabeller
from ...sim.rays import Snapshot
from ..data.units import metres_per_unit
from ..reading.render_scene import FillCollection, RenderScene
from ..runtime.bundled import bundled_module


class PassRenderer:
    """Renders one unfiltered sample per pixel on a copy of the scene. Close it after use."""

    def __init__(
        self, source: Scene, engine: str, fill_collection: FillCollection | None = None
    ) -> None:
        self._reader = bundled_module("OpenImageIO").ImageInput
        self.copy = RenderScene(source, fill_collection=fill_collection)
        scene = self.copy.scene
        scene.render.engine, scene.world = engine, None
        self.copy.write_as("OPEN_EXR_MULTILAYER", color_depth="32", exr_codec="NONE")
        self.layer = next(layer for layer in scene.view_layers if layer.use)
        for option in self.layer.bl_rna.properties.keys():  # noqa: SIM118 (it is no dict)
            if option.startswith("use_pass_"):
                setattr(self.layer, option, False)
        for name in ("z", "normal", "cryptomatte_object", "cryptomatte_material"):
            setattr(self.layer, f"use_pass_{name}", True)
        self.layer.pass_cryptomatte_depth, self.layer.samples = 2, 0
        self.layer.material_override = self.layer.world_override = None
        self.layer.use_solid = self.layer.use_strand = self.layer.use_sky = True
        self.layer.use_volumes = False

    def render(self, time_s: float) -> dict[str, np.ndarray]:
        """Returns each pass by its name, as (H, W, channels) float32 with row 0 on top."""
        with self.copy.rendered_file(time_s, ".exr") as path:
            channels = self._channels(path)
        passes: dict[str, list[np.ndarray]] = {}
        for name in sorted(channels, key=lambda name: "RGBAXYZ".find(name[-1].upper())):
            passes.setdefault(name.split(".")[-2], []).append(channels[name])
        return {name: np.dstack(planes) for name, planes in passes.items()}

    def close(self) -> None:
        self.copy.close()

    def _channels(self, path: Path) -> dict[str, np.ndarray]:
        channels: dict[str, np.ndarray] = {}
        file = self._reader.open(str(path))
        try:
            part = 0
            while file.seek_subimage(part, 0):  # Blender 5 writes a part for each pass
                planes = np.moveaxis(file.read_image("float"), 2, 0)
                channels |= dict(zip(file.spec().channelnames, planes, strict=True))
                part += 1
        finally:
            file.close()
        return channels


class RendererBackend:
    """The base of back ends that get ranges from a renderer, and labels from the snapshot."""

    def __init__(
        self, scene: Scene, engine: str, fill_collection: FillCollection | None, tolerance: float
    ) -> None:
        self._unit_m, self._time_s = metres_per_unit(scene), 0.0
        self._labeller = SurfaceLabeller(tolerance)
        self._renderer = PassRenderer(scene, engine, fill_collection)

    def load(self, snapshot: Snapshot, time_s: float = 0.0) -> None:
        self._labeller.load(snapshot)
        self._time_s = time_s

    def close(self) -> None:
        self._labeller.close()
        self._renderer.close()


def name_hashes(cryptomatte: np.ndarray) -> np.ndarray:
    """Returns the first name hash that each pixel of a Cryptomatte pass holds."""
    return np.ascontiguousarray(cryptomatte[..., 0]).view(np.uint32)
