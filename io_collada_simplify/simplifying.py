"""Simplifies a file, a Gazebo model or a tree of files, to one level of detail or several."""

import os
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path

from ..sim.base.errors import InputError, warn
from ..sim.base.files import StrPath, check_output_file, content_digest, whole_folder, write_whole
from ..sim.mesh.simplify.settings import SimplifySettings
from ..sim.mesh.simplify.simplifying import Progress
from ..sim.models.settings import ModelSource
from .conversions import convert
from .report import Report, SimplifiedFile

MAX_FILES = 200_000
MAX_LEVELS = 16
_PICTURE_SUFFIX = re.compile(r"\.(png|jpe?g|tiff?|tga|bmp|dds|gif|webp|exr)", re.IGNORECASE)
_DESCRIPTIONS = (".sdf", ".world", ".urdf", ".xacro")


@dataclass(frozen=True)
class _Job:
    """The settings and the report that all files of one call share."""

    levels: Sequence[SimplifySettings]
    declared: ModelSource
    copies_textures: bool
    report: Report
    progress: Progress | None

    def copies(self, texture: Path) -> bool:
        """Tells whether to copy a texture. Only pictures are copied, whatever a model names."""
        return self.copies_textures and bool(_PICTURE_SUFFIX.fullmatch(texture.suffix))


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
    """Writes a simplified copy of a .dae or .stl file, or of a folder. This needs no Blender.

    Args:
        source: A .dae or .stl file, or a folder such as a Gazebo model's.
        out: The file or folder to write. With several levels, the copies of a file are named
            OUT_lod0, OUT_lod1 and so on, and those of a folder lie in OUT/lod0 and so on.
        *levels: The settings of each level of detail, from 1 to 16 of them.
        up_axis: "x", "y" or "z" overrides the up axis that the meshes declare; "auto" does not.
        unit_m: Overrides the length of the unit that the meshes declare.
        stl: Whether the STL files in a folder are simplified too. Otherwise they are copied.
        copy_textures: Whether to copy the textures of a file, or those from outside a folder.
            Otherwise the copy refers to them where they are.
        overwrite: Whether `out` may be the source itself, or a folder that holds other files.
        report: An HTML file to write, with pictures before and after.
        progress: Called now and then with the amount of work done and its total.

    Returns:
        One `SimplifiedFile` for each mesh file and level.

    Raises:
        InputError: The source is missing or damaged or has no mesh files, `out` or `report` is
            not usable, or the number of levels is wrong.
        OutputError: A result could not be written.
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
        cause = "is not a .dae or .stl file" if source.exists() else "no such file"
        raise InputError(f"{source}: {cause}. Give one, or a folder such as a Gazebo model's.")
    out = out / source.name if out.is_dir() or not out.suffix else out
    names = [f"{out.stem}_lod{n}{out.suffix}" for n in range(len(job.levels))]
    outs = [out.with_name(name) for name in names] if job.levels[1:] else [out]
    for path in outs:
        check_output_file(path, (source.suffix.lower(),))
        if path.exists() and path.samefile(source) and not overwrite:
            raise InputError(f"{path}: is the input. Choose another name, or use --overwrite.")
    folder, copies = out.parent.resolve(), dict[Path, Path]()

    def texture_path(texture: Path) -> Path:
        if job.copies(texture):
            return _copy_name(texture, folder / f"{out.stem}_textures", copies)
        return texture

    results = [
        convert(source, folder, level, job.declared, texture_path, job.progress)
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
    with whole_folder(out, merge=True) as draft:
        for number, level in enumerate(job.levels):
            inner = Path(f"lod{number}", root.name) if job.levels[1:] else Path()
            texture_path = _copy_tree(root, files, draft / inner, (real_out / inner).name, job)
            for done, mesh in enumerate(meshes):
                path, target = source / mesh, draft / inner / mesh
                result = convert(path, target.parent, level, job.declared, texture_path, None)
                target.write_bytes(result.data)
                job.report.add(path, out / inner / mesh, number, result)
                if job.progress:
                    job.progress(number * len(meshes) + done + 1, len(job.levels) * len(meshes))


def _files_in(root: Path, out: Path) -> Iterator[Path]:
    """Yields the files below `root`, relative to it, without hidden ones and those in `out`."""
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
    """Copies the files, and returns a function that gives the new path of a texture.

    Gazebo knows a model by the name of its folder, so model:// URIs are changed to `name`.
    """
    old_uri = re.compile(rb"model://" + re.escape(os.fsencode(root.name)) + rb"(?=[/<\s])")
    new_uri = f"model://{escape(name, quote=False)}".encode(errors="replace").replace(b"\\", rb"\\")
    for file in files:
        (target / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(root / file, target / file)
        if name != root.name and file.suffix.lower() in _DESCRIPTIONS:
            (target / file).write_bytes(old_uri.sub(new_uri, (root / file).read_bytes()))
    copies, listed = dict[Path, Path](), set(files)

    def texture_path(texture: Path) -> Path:
        if texture.is_relative_to(root) and texture.relative_to(root) in listed:
            return target / texture.relative_to(root)
        if job.copies(texture):
            copy = _copy_name(texture, target / "outside_textures", copies)
            write_whole(copy, texture.read_bytes())
            return copy
        return texture

    return texture_path


def _copy_name(texture: Path, folder: Path, copies: dict[Path, Path]) -> Path:
    """Returns a path for a texture's copy that no other texture has, and adds it to `copies`."""
    target = folder / texture.name
    if copies.setdefault(target, texture) != texture:
        target = target.with_stem(f"{texture.stem}-{content_digest(texture)[:8]}")
        copies[target] = texture
    return target
