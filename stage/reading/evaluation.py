"""A scene's render graph, moved from one time to the next without a render for each."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from bpy.types import Depsgraph, Material, Object, RenderEngine, Scene

from ..data.physics import frame_for_copy
from .render_scene import RenderScene


@dataclass
class Changes:
    """The data-blocks that Blender has evaluated anew, by their `session_uid`s."""

    is_everything: bool = False  # the graph is new, and the sets tell nothing
    has_scene: bool = False  # as when objects or their relations have changed
    touched: set[int] = field(default_factory=set)
    moved: set[int] = field(default_factory=set)
    reshaped: set[int] = field(default_factory=set)
    materials: set[Material] = field(default_factory=set)

    def add(self, depsgraph: Depsgraph) -> None:
        for update in depsgraph.updates:
            block = update.id
            if isinstance(block, Scene):
                self.has_scene = True
                continue
            self.touched.add(uid := block.original.session_uid)
            if update.is_updated_geometry:
                self.reshaped.add(uid)
            if update.is_updated_transform:
                self.moved.add(uid)
            if isinstance(block, Material):
                self.materials.add(block.original)


class SceneEvaluator:
    """Evaluates the whole scene, or the objects in `only` and all they need. Close it after use."""

    def __init__(self, scene: Scene, only: Iterable[Object] | None = None) -> None:
        self.copy = RenderScene(scene, only)
        self._scene = scene
        self._engine: RenderEngine = None
        self._depsgraph: Depsgraph = None
        self._unreported = Changes()
        RenderScene.evaluators.add(self)

    @property
    def has_graph(self) -> bool:
        """Blender frees a graph with its engine. Only the engine's Python object notices that."""
        try:
            return self._engine is not None and not self._engine.is_preview
        except ReferenceError:
            return False

    def at(self, time_s: float) -> Depsgraph:
        """Returns the graph at a time. It is valid only until Blender does anything else."""
        if not self.has_graph:
            from ...sim.base.kernels import loading_numba  # late, so that Blender starts without it

            with loading_numba():
                self._engine, self._depsgraph = self.copy.inspect(time_s, lambda *handles: handles)
            self._unreported = Changes(is_everything=True)
        frame, subframe = frame_for_copy(self._scene, time_s)
        with RenderScene.rendering_at(frame):
            self._engine.frame_set(frame, subframe)
        return self._depsgraph

    def changes_at(self, time_s: float) -> tuple[Depsgraph, Changes]:
        """Returns the graph as `at` does, with what has changed since the last call of this."""
        depsgraph = self.at(time_s)
        changes, self._unreported = self._unreported, Changes()
        changes.add(depsgraph)
        return depsgraph, changes

    def while_rendering(self, time_s: float, action: Callable[[], None]) -> None:
        """Runs an action from within a render of the copy, so that its graph is not freed."""

        def job(_engine: RenderEngine, depsgraph: Depsgraph) -> None:
            self._unreported.add(depsgraph)
            action()

        self.copy.inspect(time_s, job, has_graph=True)

    def close(self) -> None:
        RenderScene.evaluators.discard(self)
        self.copy.close()
