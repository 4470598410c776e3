"""Setting up the 3D views for a landscape. Sensors never depend on them."""

from collections.abc import Iterable

from bpy.types import Object, Screen


def show_terrain(screens: Iterable[Screen], terrain: Object, frame_it: bool) -> None:
    """Lets the views reach across the terrain: by default they end after 1 km."""
    reach = max(abs(axis) for corner in terrain.bound_box for axis in corner) * terrain.scale.x
    for area in (area for screen in screens for area in screen.areas if area.type == "VIEW_3D"):
        view = area.spaces.active
        view.clip_end = max(view.clip_end, 20 * reach)
        view.clip_start = max(view.clip_start, reach / 2000)
        if frame_it:
            view.region_3d.view_location, view.region_3d.view_distance = (0, 0, 0), 2.5 * reach
            view.shading.color_type = "TEXTURE"
