"""The colour, texture and alpha test of a material in one of Gazebo's OGRE scripts."""

import re
from collections.abc import Sequence
from pathlib import Path

from ...sim.base.errors import warn
from ...sim.base.files import read_bytes
from ...sim.models.nodes import Look, Texture
from ...sim.models.references import find_texture

_MAX_BYTES = 1 << 20
_NUMBER = r"[ \t]+(\d*\.?\d+)\.?"
# Those that come with Gazebo go by their names.
_STOCK_COLORS = {
    "darkgrey": 0.175, "darkgray": 0.175, "grey": 0.7, "gray": 0.7, "white": 1, "black": 0.02,
    "red": (1, 0, 0), "green": (0, 1, 0), "blue": (0, 0, 1), "yellow": (1, 1, 0),
    "orange": (1, 0.5, 0.05), "purple": (1, 0, 1), "turquoise": (0, 1, 1), "wood": (0.4, 0.25, 0.1),
}  # fmt: skip


def scripted_look(name: str, places: Sequence[Path], user: str) -> Look | None:
    """`places` are scripts, and folders of scripts and textures."""
    folders = [place if place.is_dir() else place.parent for place in places]
    scripts = [
        script
        for place in places
        for script in (sorted(place.glob("*.material")) if place.is_dir() else [place])
    ]
    texts = (
        read_bytes(script, _MAX_BYTES).decode("utf-8-sig", "replace")
        for script in scripts
        if script.is_file()
    )
    blocks = _materials("\n".join(texts))
    if name in blocks:
        return _look(name, blocks[name], folders, user)
    for word, color in _STOCK_COLORS.items() if name.startswith("Gazebo/") else ():
        if word in name.lower():
            return Look(name, color if isinstance(color, tuple) else (color,) * 3)
    warn(f"{user} names the material '{name[:80]}', which is in no script here. It stays plain.")
    return None


def _materials(text: str) -> dict[str, str]:
    """Each one's text, followed by its parent's."""
    text = re.sub(r"//.*", "", text)
    _, *pieces = re.split(
        r'(?m)^[ \t]*material[ \t]+"?([^\s{:"]+)"?(?:[ \t]*:[ \t]*([^\s{]+))?', text
    )
    bodies = dict(zip(pieces[::3], pieces[2::3], strict=True))
    return {
        name: bodies[name] + bodies.get(parent, "")
        for name, parent in zip(pieces[::3], pieces[1::3], strict=True)
    }


def _look(name: str, text: str, folders: Sequence[Path], user: str) -> Look:
    diffuse, texture = re.search(rf"\bdiffuse{_NUMBER * 3}", text), None
    if found := re.search(r'\btexture[ \t]+(?:"([^"]+)"|([^\s}]+))', text):
        paths = (find_texture(found[1] or found[2], folder) for folder in folders)
        if path := next(filter(None, paths), None):
            texture = Texture(path)
        else:
            warn(
                f"{user}: the texture '{found[1] or found[2]}' of '{name}' is missing. Restore it."
            )
    is_cut_out = re.search(r"\balpha_(rejection|blend)\b", text)
    color = tuple(map(float, diffuse.groups())) if diffuse else Look().color
    return Look(name, color, texture, texture if is_cut_out else None)
