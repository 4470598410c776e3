"""Simplifying a file, a Gazebo model or a tree of files, to one level of detail or several."""

import os
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path

from ..sim.base.errors import InputError, warn
from ..sim.base.files import StrPath, check_output_file, content_digest, merged_into, write_whole
from ..sim.mesh.simplify.settings import SimplifySettings
from ..sim.mesh.simplify.simplifying import Progress
from ..sim.models.settings import ModelSource
from .conversions import convert
from .report import Report, SimplifiedFile

MAX_FILES = 200_000
MAX_LEVELS = 16
_PICTURES = (
    ".png",
    ".jpg",
    ".jpeg",
    ".tif",
    ".tiff",
    ".tga",
    ".bmp",
    ".dds",
    ".gif",
    ".webp",
    ".exr",
)
_DESCRIPTIONS = (".sdf", ".world", ".urdf", ".xacro")


@dataclass(frozen=True)
class _Job:
    """What all files of one call share."""

    levels: Sequence[SimplifySettings]
    declared: ModelSource
    copies_textures: bool
    report: Report
    progress: Progress | None


def simplify_dae(
    source: StrPath,
    out: StrPath,
    *levels: SimplifySettings,
    up_axis: str = "auto",
    unit_m: float | None = None,
    stl: bool = False,
    copy_textures: bool = False,
    overwrite: bool = False,
    report: StrPath | None = None,
    progress: Progress | None = None,
) -> list[SimplifiedFile]:
    """Writes a simpler copy of a .dae or .stl file, or of a folder, for each level.

    With several levels, a file's are named OUT_lod0 and so on, and a folder's lie in OUT/lod0.
    In a folder, STL files are only simplified with `stl`. `report` names an HTML file.
    """
    source, out = Path(source), Path(out)
    if not 0 < len(levels) <= MAX_LEVELS:
        raise InputError(f"There are {len(levels)} levels of detail. Give from 1 to {MAX_LEVELS}.")
    if report:
        check_output_file(Path(report), (".html",))
    declared = ModelSource(up_axis=up_axis, unit_m=unit_m)
    job = _Job(levels, declared, copy_textures, Report(has_pictures=bool(report)), progress)
    if source.is_dir():
        _simplify_folder(source, out, job, (".dae", ".stl")[: 1 + stl], overwrite)
    else:
        _simplify_file(source, out, job, overwrite)
    if report:
        write_whole(Path(report), job.report.html(source))
    return job.report.files


def _simplify_file(source: Path, out: Path, job: _Job, overwrite: bool) -> None:
    if source.suffix.lower() not in (".dae", ".stl") or not source.is_file():
        cause = "is no .dae or .stl file" if source.exists() else "no such file"
        raise InputError(f"{source}: {cause}. Give one, or a folder such as a Gazebo model's.")
    out = out / source.name if out.is_dir() or not out.suffix else out
    names = [f"{out.stem}_lod{n}{out.suffix}" for n in range(len(job.levels))]
    outs = [out.with_name(name) for name in names] if job.levels[1:] else [out]
    for path in outs:
        check_output_file(path, (source.suffix.lower(),))
        if path.exists() and path.samefile(source) and not overwrite:
            raise InputError(f"{path}: is the input. Choose another name, or use --overwrite.")
    folder, copies = out.parent.resolve(), dict[Path, Path]()

    def new_place(texture: Path) -> Path:
        if job.copies_textures and texture.suffix.lower() in _PICTURES:
            return _copy_name(texture, folder / f"{out.stem}_textures", copies)
        return texture

    results = [
        convert(source, folder, level, job.declared, new_place, job.progress)
        for level in job.levels
    ]
    for target, texture in copies.items():
        write_whole(target, texture.read_bytes())
    for number, (path, result) in enumerate(zip(outs, results, strict=True)):
        write_whole(path, result.data)
        job.report.add(source, path, number, result)


def _simplify_folder(
    source: Path, out: Path, job: _Job, suffixes: tuple[str, ...], overwrite: bool
) -> None:
    root, real_out = source.resolve(), out.resolve()
    if not overwrite and out.is_dir() and any(out.iterdir()):
        cause = "is the input" if real_out == root else "holds other files"
        raise InputError(f"{out}: {cause}. Choose a new or empty folder, or use --overwrite.")
    files = list(_files_in(root, real_out))
    if not (meshes := [file for file in files if file.suffix.lower() in suffixes]):
        raise InputError(f"{source}: holds no {' or '.join(suffixes)} file. Check the folder.")
    with merged_into(out) as draft:
        for number, level in enumerate(job.levels):
            inner = Path(f"lod{number}", root.name) if job.levels[1:] else Path()
            new_place = _copy_tree(root, files, draft / inner, (real_out / inner).name, job)
            for done, mesh in enumerate(meshes):
                target = draft / inner / mesh
                result = convert(source / mesh, target.parent, level, job.declared, new_place, None)
                target.write_bytes(result.data)
                job.report.add(source / mesh, out / inner / mesh, number, result)
                if job.progress:
                    job.progress(number * len(meshes) + done + 1, len(job.levels) * len(meshes))


def _files_in(root: Path, out: Path) -> Iterator[Path]:
    """Relative to the root, without hidden ones."""
    count = 0
    for place, folders, names in os.walk(root):
        inner = [Path(place, name) for name in sorted(folders) if not name.startswith(".")]
        folders[:] = [folder.name for folder in inner if folder != out]
        for link in filter(Path.is_symlink, inner):
            warn(f"{link}: is a link to a folder, and is left out.")
        if (count := count + len(names)) > MAX_FILES:
            raise InputError(f"{root}: holds more than {MAX_FILES:,} files. Give a part of it.")
        paths = (Path(place, name) for name in sorted(names) if not name.startswith("."))
        yield from (path.relative_to(root) for path in paths if path.is_file())


def _copy_tree(
    root: Path, files: Sequence[Path], target: Path, name: str, job: _Job
) -> Callable[[Path], Path]:
    """Gives the way from a texture to its copy. Gazebo knows a model by its folder's `name`."""
    own_uri, listed = (
        re.compile(rb"model://" + re.escape(os.fsencode(root.name)) + rb"(?=[/<\s])"),
        set(files),
    )
    for file in files:
        (target / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(root / file, target / file)
        if name != root.name and file.suffix.lower() in _DESCRIPTIONS:
            renamed = f"model://{escape(name, quote=False)}".encode(errors="replace").replace(
                b"\\", rb"\\"
            )
            (target / file).write_bytes(own_uri.sub(renamed, (root / file).read_bytes()))
    copies: dict[Path, Path] = {}

    def new_place(texture: Path) -> Path:
        if texture.is_relative_to(root) and texture.relative_to(root) in listed:
            return target / texture.relative_to(root)
        if job.copies_textures and texture.suffix.lower() in _PICTURES:
            write_whole(
                copy := _copy_name(texture, target / "outside_textures", copies),
                texture.read_bytes(),
            )
            return copy
        return texture

    return new_place


def _copy_name(texture: Path, folder: Path, copies: dict[Path, Path]) -> Path:
    """Notes it among the copies. Pictures of one name but from two places are kept apart."""
    target = folder / texture.name
    if copies.setdefault(target, texture) != texture:
        target = target.with_stem(f"{texture.stem}-{content_digest(texture)[:8]}")
        copies[target] = texture
    return target
