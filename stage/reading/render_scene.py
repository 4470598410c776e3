"""A stand-in for the user's scene, evaluated as a render evaluates it.

The viewport's dependency graph differs from a render's in hidden objects, subdivision levels,
particle counts and more, and only a render engine is ever given the latter. So this module defines
a render engine. It renders a linked copy of the scene, which leaves the user's render settings
alone and keeps a persistent graph from one sample to the next.
"""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import bpy
import numpy as np
from bpy.types import Collection, Depsgraph, Object, RenderEngine, Scene

from ...sim.base.errors import SensorscapeError
from ...sim.base.threads import thread_count
from ...sim.geometry.lenses import Lens
from ..data import caches
from ..data.cameras import fit_camera
from ..data.units import OPTICAL_FROM_BLENDER_CAMERA, frame_at, metres_per_unit, place
from ..runtime.console import silenced_stdout

Result = TypeVar("Result")
FillCollection = Callable[[Collection], None]

COPY_NAME = ".Sensorscape"  # of a copy's data-blocks; Blender hides names with a dot
EEVEE = "BLENDER_EEVEE" if bpy.app.version >= (5, 0) else "BLENDER_EEVEE_NEXT"


class InspectionEngine(RenderEngine):
    """Draws nothing, and hands the evaluated scene to `job`."""

    bl_idname = "SENSORSCAPE_INSPECTION"
    bl_label = "Sensorscape (internal)"
    bl_use_postprocess = False

    # Blender makes the engine's instances, so the job is passed through the class.
    job: ClassVar[Callable[[RenderEngine, Depsgraph], None] | None] = None

    def render(self, depsgraph: Depsgraph) -> None:
        if InspectionEngine.job:
            InspectionEngine.job(self, depsgraph)


class RenderScene:
    """A linked copy of `source` with a camera of its own. With `only`, just those objects.

    Before each render, `fill_collection` fills a collection that this copy alone has.
    """

    is_rendering: ClassVar[bool] = False  # whether any copy renders; Blender's handlers ask this

    def __init__(
        self,
        source: Scene,
        only: Iterable[Object] | None = None,
        shows_gas: bool = False,
        fill_collection: FillCollection | None = None,
    ) -> None:
        self._shows_gas = shows_gas
        self._source = source
        self._mirrors_source = only is None
        self._fill_collection = fill_collection
        self._filled = [bpy.data.collections.new(COPY_NAME)] if fill_collection else []
        self._temporary: list[Any] = [*self._filled]
        self.scene = source.copy()
        self.scene.name = COPY_NAME
        self._reset_render_settings()
        if only is not None:
            self.scene.background_set = None
            self._set_members(objects=only, collections=())
        self.camera = self.add_object(bpy.data.cameras.new(COPY_NAME))
        self.scene.camera = self.camera

    @staticmethod
    def remove_leftovers() -> None:
        """Removes the copies that an undo step has brought back, because they were open then."""
        kinds = (bpy.data.scenes, bpy.data.objects, bpy.data.cameras, bpy.data.collections)
        blocks = (block for kind in kinds for block in kind)
        bpy.data.batch_remove([block for block in blocks if block.name.startswith(COPY_NAME)])

    def add_object(self, data: Any = None) -> Object:
        """Adds an object that is removed when the copy is closed."""
        obj = bpy.data.objects.new(COPY_NAME, data)
        self.scene.collection.objects.link(obj)
        self._temporary += [obj, data] if data else [obj]
        return obj

    def add_temporary(self, block: Any) -> Any:
        """Marks a data-block for removal when the copy is closed, and returns it."""
        self._temporary.append(block)
        return block

    def aim(
        self, world_from_optical: np.ndarray, pinhole: Lens, near_m: float, far_m: float
    ) -> None:
        """Sets the camera's pose, lens and clipping range, and the size of the render."""
        camera, render, unit_m = self.camera.data, self.scene.render, metres_per_unit(self.scene)
        place(self.camera, world_from_optical @ OPTICAL_FROM_BLENDER_CAMERA, self.scene)
        fit_camera(camera, pinhole)
        camera.clip_start, camera.clip_end = near_m / unit_m, far_m / unit_m
        render.resolution_x, render.resolution_y = pinhole.size_px
        render.pixel_aspect_y, render.pixel_aspect_x = pinhole.focal_px / pinhole.focal_px.min()

    def write_as(self, file_format: str, **options: Any) -> None:
        settings = self.scene.render.image_settings
        if hasattr(settings, "media_type"):  # Blender 5
            settings.media_type = "MULTI_LAYER_IMAGE" if "MULTILAYER" in file_format else "IMAGE"
        for name, value in {"file_format": file_format, **options}.items():
            setattr(settings, name, value)

    @contextmanager
    def rendered_file(self, time_s: float, suffix: str) -> Iterator[Path]:
        """Renders the scene at `time_s` to a temporary file, and yields its path."""
        with tempfile.TemporaryDirectory(prefix="sensorscape-") as folder:
            path = Path(folder, f"render{suffix}")
            self.scene.render.filepath = str(path)
            self.render(time_s, write_still=True)
            if not path.is_file():
                raise SensorscapeError(
                    f"Blender gave no picture. Check the memory, and the free space in {folder}."
                )
            yield path

    def inspect(self, time_s: float, job: Callable[[RenderEngine, Depsgraph], Result]) -> Result:
        """Calls `job` with the scene evaluated at `time_s`."""
        outcome = Future[Result]()

        def guarded(engine: RenderEngine, depsgraph: Depsgraph) -> None:
            try:
                outcome.set_result(job(engine, depsgraph))
            except BaseException as error:  # Blender would print it and carry on
                outcome.set_exception(error)

        InspectionEngine.job = guarded
        try:
            self.render(time_s)
        finally:
            InspectionEngine.job = None
        if not outcome.done():
            raise SensorscapeError("Blender did not evaluate the scene. Is another render running?")
        return outcome.result()

    def render(self, time_s: float, write_still: bool = False) -> None:
        if self._fill_collection:
            self._fill_collection(*self._filled)
        if self._mirrors_source:
            self._follow_source()
        # The operator takes the whole frame from the context's scene, whichever scene it renders.
        current = bpy.context.scene
        frame_before = current.frame_current
        current.frame_current, self.scene.frame_subframe = frame_at(self._source, time_s)
        RenderScene.is_rendering = True
        try:
            with silenced_stdout():
                bpy.ops.render.render(scene=self.scene.name, write_still=write_still)
        except RuntimeError as error:
            raise SensorscapeError(f"Blender could not render: {str(error).strip()}") from error
        finally:
            RenderScene.is_rendering = False
            current.frame_current = frame_before

    def close(self) -> None:
        # This frees the graph. Otherwise it would outlive its scene, and Blender would crash.
        self.scene.render.use_persistent_data = False
        bpy.data.scenes.remove(self.scene)
        caches.remove([obj for collection in self._filled for obj in collection.objects])
        bpy.data.batch_remove(self._temporary)
        current = bpy.context.scene
        current.frame_set(current.frame_current, subframe=current.frame_subframe)

    def _reset_render_settings(self) -> None:
        """Turns off all that would move, add or drop pixels, or switch the camera."""
        scene, render = self.scene, self.scene.render
        scene.animation_data_clear()
        scene.timeline_markers.clear()
        render.engine = InspectionEngine.bl_idname
        render.use_persistent_data = True
        render.threads_mode, render.threads = "FIXED", thread_count()
        render.resolution_x = render.resolution_y = 4
        render.resolution_percentage = 100
        render.pixel_aspect_x = render.pixel_aspect_y = 1
        for option in (
            "use_border", "use_compositing", "use_sequencer", "use_multiview", "use_stamp",
            "use_motion_blur", "use_freestyle", "use_single_layer", "film_transparent",
        ):  # fmt: skip
            setattr(render, option, False)
        first = next((layer for layer in scene.view_layers if layer.use), scene.view_layers[0])
        for layer in scene.view_layers:
            layer.use = layer == first

    def _follow_source(self) -> None:
        """Updates the copy's scene collection, the only collection not shared with the source."""
        original, copy = self._source.collection, self.scene.collection
        extra = [obj for obj in self._temporary if isinstance(obj, Object)]
        same_count = len(copy.objects) == len(original.objects) + len(extra)
        hidden = caches.collections(self._source, caches.SCENERY)
        hidden += [] if self._shows_gas else caches.collections(self._source, caches.GAS_LOOKS)
        children = [child for child in original.children if child not in hidden] + self._filled
        if not same_count or set(copy.children) != set(children):
            self._set_members([*original.objects, *extra], children)

    def _set_members(self, objects: Iterable[Object], collections: Iterable[Any]) -> None:
        """Makes the copy's scene collection hold exactly these objects and collections."""
        top = self.scene.collection
        for members, wanted in ((top.objects, list(objects)), (top.children, list(collections))):
            present = set(members)
            for member in present - set(wanted):
                members.unlink(member)
            for member in wanted:
                if member not in present:
                    members.link(member)
