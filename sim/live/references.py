"""How a server and its clients name a piece of scene data."""

from typing import NamedTuple


class Reference(NamedTuple):
    type: str
    home: str  # the type of the data-block that holds it
    uid: int  # of that block, which no other has as long as the server runs
    name: str  # which the block had, and by which it is found quickly
    path: str  # within the block, or empty for the block itself
