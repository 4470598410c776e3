"""A real cloud over the scene. It is an overlay, so no sensor, render or saved file has it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from bpy.types import Scene

from ...sim.base.errors import InputError
from ...sim.base.files import StrPath
from ...sim.base.steps import Steps, run_in_thread, stepwise
from ...sim.maps.georeference import Georeference
from ...sim.report.pictures import ramp_colors
from ...sim.surveys.clouds import Cloud, read_cloud
from ...sim.surveys.ground import find_ground
from ..data.units import metres_per_unit
from . import overlays

MOST_POINTS = 1_000_000
_FARTHEST_M = 100_000.0  # from the scene's origin, where float32 still keeps a centimetre


class ShownSurvey:
    """The coloured points of a cloud, which follow the scene's georeference and its unit."""

    def __init__(self, whole: Cloud, georeference_of: Callable[[Scene], Georeference]) -> None:
        self.point_count, self._georeference_of = len(whole), georeference_of
        self.cloud = whole
        if len(whole) > MOST_POINTS:  # at random, as every nth point would show the scan's pattern
            rows = np.random.default_rng(0).choice(len(whole), MOST_POINTS, replace=False)
            self.cloud = whole.take(np.sort(rows))
        self.ground = find_ground(self.cloud)
        colors = ramp_colors(self.cloud.xyz_m[:, 2] - self.ground.height_m(self.cloud.xyz_m))
        self.colors = np.column_stack([colors / 255, np.ones(len(colors))]).astype(np.float32)
        self.points = np.empty((0, 3), np.float32)  # in the scene's units
        self.batch: Any = None  # the copy on the GPU
        self.is_centred = False
        self._placed_by: tuple[Georeference, float] | None = None

    @property
    def count_text(self) -> str:
        thinned = f"{len(self.cloud):,} of " * (len(self.cloud) < self.point_count)
        return f"{thinned}{self.point_count:,} points"

    def follow(self, scene: Scene) -> None:
        """Places the points again if the scene has moved on the map. Far away, there are none."""
        placing = self._georeference_of(scene), metres_per_unit(scene)
        if placing == self._placed_by:
            return
        self._placed_by = georeference, unit_m = placing
        xyz_m = self.cloud.placed_in(georeference).xyz_m
        is_near = bool(np.abs(xyz_m).max() < _FARTHEST_M)
        self.is_centred = georeference == Georeference() and (
            bool(self.cloud.georeference.crs) or not is_near
        )
        if self.is_centred:  # the scene lies nowhere yet
            xyz_m = self.cloud.xyz_m.copy()
            xyz_m[:, 2] -= self.ground.height_m(np.zeros(2))
        self.points = xyz_m / np.float32(unit_m) if is_near or self.is_centred else xyz_m[:0]
        self.batch = None


@stepwise
def show_survey(
    scene: Scene, source: StrPath, georeference_of: Callable[[Scene], Georeference]
) -> Steps[ShownSurvey]:
    """Shows a survey in the scene's 3D views, in place of the one that they show."""
    cloud = yield from run_in_thread("Reading the survey", read_cloud, [source])
    shown = yield from run_in_thread("Finding the ground", ShownSurvey, cloud, georeference_of)
    shown.follow(scene)
    if not len(shown.points):
        raise InputError(
            f"{source}: lies over {_FARTHEST_M / 1000:.0f} km from the scene's origin. Show it "
            "in a scene of the same place or in a new one, and check its coordinate system."
        )
    overlays.surveys[scene.session_uid] = shown
    overlays.redraw()
    return shown
