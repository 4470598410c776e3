"""Copies an OBJ file and its materials, with a path that leads to each texture."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from ...sim.base.errors import quoted_list, warn
from ...sim.base.files import read_bytes
from ...sim.models.references import find_path, find_texture

_MAX_LIBRARY_BYTES = 64 << 20
_LIBRARY = "materials.mtl"
_ANY_BYTES = "surrogateescape"  # the format declares no encoding
# A keyword, options such as "-s 2 2 1" or "-imfchan r", and a file name that may have spaces.
_TEXTURE_LINE = re.compile(
    r"(?i)(map_\w+|bump|norm|disp|decal|refl)\s+"
    r"((?:-(?:type|imfchan)\s+\S+\s+|-[a-z]+\s+(?:(?:on|off|[-+.,\d][-+.,\de]*)\s+)+)*)(.+)"
)
# 3ds Max and Maya give every opaque material this filter, from which Blender would make glass.
_NO_FILTER = re.compile(r"Tf(\s+1([.,]0*)?)+")
_KEYWORDS = {
    keyword.lower(): keyword
    for keyword in ("map_Kd", "map_Ks", "map_Ns", "map_d", "map_Ke", "map_Bump", "map_Pr", "map_Pm")
} | {"bump": "map_Bump", "norm": "map_Bump"}


def write_resolved_obj(path: Path, copy: Path, submesh: str | None) -> list[str]:
    """Writes the copy, and returns the names of its objects and groups.

    With a `submesh`, the copy has only the faces of the object or group of that name.
    """
    libraries, names, used = list[str](), list[str](), set[str]()
    current = {"o": "", "g": ""}
    with (
        path.open(encoding="utf-8-sig", errors=_ANY_BYTES) as source,
        copy.open("w", encoding="utf-8", errors=_ANY_BYTES) as target,
    ):
        target.write(f"mtllib {_LIBRARY}\n")
        for line in map(str.lstrip, source):
            if line.startswith("v"):
                target.write(_with_decimal_points(line))
            elif line.startswith(("f", "l")):
                if submesh is None or submesh in current.values():
                    target.write(line)
            elif line:
                keyword, argument = _split(line)
                if keyword in current:
                    current |= {"g": "", keyword: argument}
                    names.append(argument)
                elif keyword == "usemtl":
                    used.add(argument)
                if keyword == "mtllib":
                    libraries.append(argument)
                else:
                    target.write(line)
    lines = list(_material_lines(_library_files(path, libraries), copy.parent))
    defined = {name for keyword, name in map(_split, lines) if keyword == "newmtl"}
    if missing := sorted(used - defined - {"", "(null)", "None"}):
        listed = quoted_list(missing)
        warn(f"{path}: uses materials that no .mtl file defines, so they stay plain: {listed}.")
    copy.with_name(_LIBRARY).write_bytes("\n".join([*lines, ""]).encode(errors=_ANY_BYTES))
    return names


def _split(line: str) -> tuple[str, str]:
    keyword, *argument = line.split(maxsplit=1)
    return keyword, "".join(argument).strip()


def _with_decimal_points(line: str) -> str:
    return line.replace(",", ".") if "," in line and "." not in line else line


def _library_files(path: Path, references: Sequence[str]) -> list[Path]:
    """Returns the .mtl files. One line may name several, or one with spaces in its name."""
    folder = path.parent.resolve()
    files = []
    for reference in dict.fromkeys(references):
        for name in re.split(r'(?i)(?<=\.mtl)"?\s+', reference):
            if file := find_texture(name.strip('"'), folder):
                files.append(file)
            else:
                warn(f"{path}: names {name[:300]!r}, which is missing. Put it beside the model.")
    namesake = find_path(f"{path.stem}.mtl", folder)  # Blender reads this one unasked
    return list(dict.fromkeys([*files, namesake] if namesake else files))


def _relative(texture: Path, folder: Path) -> str:
    """Blender finds an absolute path too, but prints an error first."""
    return os.path.relpath(texture, folder) if texture.drive == folder.drive else str(texture)


def _material_lines(files: Sequence[Path], folder: Path) -> Iterator[str]:
    for file in files:
        text = read_bytes(file, _MAX_LIBRARY_BYTES).decode("utf-8-sig", _ANY_BYTES)
        missing = []
        for line in filter(None, map(str.strip, text.splitlines())):
            if _NO_FILTER.fullmatch(line):
                continue
            if not (found := _TEXTURE_LINE.fullmatch(line)):
                yield line if line.startswith("newmtl") else _with_decimal_points(line)
            elif texture := find_texture(found[3].strip('"'), file.parent):
                keyword = _KEYWORDS.get(found[1].lower(), found[1])
                yield f"{keyword} {_with_decimal_points(found[2])}{_relative(texture, folder)}"
            else:
                missing.append(found[3])
        for name in dict.fromkeys(missing):
            warn(
                f"{file}: names {name[:300]!r}, which is missing, so that texture is left out. "
                "Put the picture beside the model, or in ../materials/textures."
            )
