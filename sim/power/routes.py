"""Joining the pieces into which a map has cut a power line."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np


def longest_route(pieces_m: Sequence[np.ndarray]) -> np.ndarray:
    """Returns the longest polyline that the pieces form, in the direction of its first piece.

    Pieces are joined where exactly two of them end.
    """
    ends: dict[tuple[float, ...], list[int]] = defaultdict(list)
    for number, piece_m in enumerate(pieces_m):
        for end_m in (piece_m[0], piece_m[-1]):
            ends[tuple(end_m[:2])].append(number)
    unused, routes = dict(enumerate(pieces_m)), []
    while unused:
        route = list(unused.pop(next(iter(unused))))
        for _ in ("onward", "backward"):
            while len(joined := ends[tuple(route[-1][:2])]) == 2 and (
                more := unused.keys() & joined
            ):
                piece_m = unused.pop(more.pop())
                is_forward = (piece_m[0] == route[-1])[:2].all()
                route += list(piece_m[1:] if is_forward else piece_m[-2::-1])
            route.reverse()
        routes.append(np.array(route))
    return max(routes, key=lambda line_m: np.linalg.norm(np.diff(line_m, axis=0), axis=1).sum())
