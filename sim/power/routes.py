"""The way along a line that its map has cut into pieces."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np


def longest_route(pieces_m: Sequence[np.ndarray]) -> np.ndarray:
    """Pieces are joined where just two of them end, in the direction of the earliest."""
    ends: dict[tuple[float, ...], list[int]] = defaultdict(list)
    for number, piece_m in enumerate(pieces_m):
        for end_m in (piece_m[0], piece_m[-1]):
            ends[tuple(end_m[:2])].append(number)
    unused, routes = dict(enumerate(pieces_m)), []
    while unused:
        route = list(unused.pop(next(iter(unused))))
        for _ in ("onward", "backward"):
            while len(met := ends[tuple(route[-1][:2])]) == 2 and (more := unused.keys() & met):
                piece_m = unused.pop(more.pop())
                route += list(
                    piece_m[1:] if (piece_m[0] == route[-1])[:2].all() else piece_m[-2::-1]
                )
            route.reverse()
        routes.append(np.array(route))
    return max(routes, key=lambda own: np.linalg.norm(np.diff(own, axis=0), axis=1).sum())
