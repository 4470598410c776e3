"""What the back ends `cycles` and `eevee` share: rendering data passes, and reading them."""

import itertools
from contextlib import closing

import numpy as np
from bpy.types import Scene

from ...sim.backends.surfaces import SurfaceLabeller
from ...sim.rays import Snapshot
from ..data.units import metres_per_unit
from ..reading.render_scene import FillCollection, RenderScene
from ..runtime.environment import bundled_module


class RendererBackend:
    """The base of back ends that get ranges from a renderer, and labels from the snapshot.

    It renders one unfiltered sample per pixel, on a copy of the scene. Close it after use.
    """

    def __init__(
        self, source: Scene, engine: str, fill_collection: FillCollection | None, tolerance: float
    ) -> None:
        self._unit_m, self._time_s = metres_per_unit(source), 0.0
        self._labeller = SurfaceLabeller(tolerance)
        self._open_image = bundled_module("OpenImageIO").ImageInput.open
        self._copy = RenderScene(source, fill_collection=fill_collection, engine=engine)
        scene = self._copy.scene
        scene.world = None
        self._copy.write_as("OPEN_EXR_MULTILAYER", color_depth="32", exr_codec="NONE")
        self._layer = layer = next(layer for layer in scene.view_layers if layer.use)
        for option in layer.bl_rna.properties.keys():  # noqa: SIM118 (it is no dict)
            if option.startswith("use_pass_"):
                setattr(layer, option, False)
        for name in ("z", "normal", "cryptomatte_object", "cryptomatte_material"):
            setattr(layer, f"use_pass_{name}", True)
        layer.pass_cryptomatte_depth, layer.samples = 2, 0
        layer.material_override = layer.world_override = None
        layer.use_solid = layer.use_strand = layer.use_sky = True
        layer.use_volumes = False

    def load(self, snapshot: Snapshot, time_s: float = 0.0) -> None:
        self._labeller.load(snapshot)
        self._time_s = time_s

    def close(self) -> None:
        self._labeller.close()
        self._copy.close()

    def _render_passes(self) -> dict[str, np.ndarray]:
        """Returns each pass by its name, as (H, W, channels) float32 with row 0 on top."""
        channels: dict[str, np.ndarray] = {}
        with (
            self._copy.rendered_file(self._time_s, ".exr") as path,
            closing(self._open_image(str(path))) as file,
        ):
            parts = itertools.count()  # Blender 5 writes a part for each pass
            while file.seek_subimage(next(parts), 0):
                planes = np.moveaxis(file.read_image("float"), 2, 0)
                channels |= dict(zip(file.spec().channelnames, planes, strict=True))
        passes: dict[str, list[np.ndarray]] = {}
        for name in sorted(channels, key=lambda name: "RGBAXYZ".find(name[-1].upper())):
            passes.setdefault(name.split(".")[-2], []).append(channels[name])
        return {name: np.dstack(planes) for name, planes in passes.items()}


def name_hashes(cryptomatte: np.ndarray) -> np.ndarray:
    """Returns the first name hash that each pixel of a Cryptomatte pass holds."""
    return np.ascontiguousarray(cryptomatte[..., 0]).view(np.uint32)
