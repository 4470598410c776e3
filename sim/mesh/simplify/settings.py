"""How far to simplify."""

import math
from dataclasses import dataclass

from ...settings import Integer, Number, SettingError, Settings, setting


@dataclass(frozen=True, kw_only=True)
class SimplifySettings(Settings):
    """How far to simplify a mesh. With both a count and a distance, the first one reached wins."""

    ratio: float | None = setting(
        "Ratio", Number(1e-6, 1), "The fraction of the triangles to keep", None
    )
    triangles: int | None = setting(
        "Triangles", Integer(1, 2**31 - 1), "How many triangles to keep", None
    )
    distance_m: float | None = setting(
        "Distance", Number(1e-9, 1e6, "m"), "How far the surface may move from the original", None
    )

    def check(self) -> None:
        """Checks that the settings name one goal.

        Raises:
            InputError: No goal is given, or both `ratio` and `triangles` are.
        """
        if self.ratio and self.triangles:
            raise SettingError("triangles", "and ratio are both given. Remove one.")
        if not (self.ratio or self.triangles or self.distance_m):
            raise SettingError("ratio", "is missing. Give a ratio, a triangle count or a distance.")

    def goal(self, count: int) -> int:
        """Computes how many triangles to keep.

        Args:
            count: The number of triangles before simplifying.

        Returns:
            The target count. It is 1 if only a distance is set.
        """
        return self.triangles or max(math.floor((self.ratio or 0) * count + 1e-6), 1)
