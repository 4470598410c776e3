"""How a server and its clients name a piece of scene data."""

from typing import NamedTuple


class Reference(NamedTuple):
    """Identifies a Blender data-block, or a group of settings inside one."""

    type: str  # the type of the data, as the server's `describe` call names it
    block_type: str  # the type of the data-block that holds the data
    uid: int  # the data-block's `session_uid`, which is unique while the server runs
    name: str  # the data-block's name when the reference was made, for a quick lookup
    path: str  # the RNA path within the data-block, or empty for the data-block itself
