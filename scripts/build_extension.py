"""Builds the extension's archives, with wheels: one for each Blender version and platform.

python scripts/build_extension.py --all
python scripts/build_extension.py --blender 5.2 --platform linux-x64
"""

import argparse
import itertools
import json
import platform
import re
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
MAX_ARCHIVE_BYTES = 200_000_000
_MANIFEST = "blender_manifest.toml"
# These stay out of the archive. Two of them run pip, which an extension may not do.
_DEVELOPER_SCRIPTS = ("bootstrap", "build_extension", "lint", "python_reference", "reference")


class BlenderRelease(NamedTuple):
    """What an archive must know about the version of Blender that it is built for."""

    python: str
    numpy: str  # the requirement that Blender's NumPy meets
    versions: tuple[str, str | None]  # the lowest supported version, and the first unsupported one
    bundled: frozenset[str]  # a second copy of these could break other add-ons


_BUNDLED = frozenset(
    {"numpy", "certifi", "charset_normalizer", "cython", "idna", "requests", "urllib3", "zstandard"}
)
_BUNDLED_IN_5_2 = _BUNDLED | {"attrs", "cattrs", "typing_extensions"}
BLENDERS = {
    "4.5": BlenderRelease("3.11", "numpy==1.26.*", ("4.5.0", "5.1.0"), _BUNDLED),
    "5.2": BlenderRelease("3.13", "numpy>=2.2", ("5.1.0", None), _BUNDLED_IN_5_2),
}
# pip evaluates environment markers for this machine, so it would omit these dependencies.
_PLATFORM_DEPENDENCIES = {"windows-x64": ["colorama"], "macos-arm64": ["rubicon-objc"]}
PLATFORM_TAGS = {
    "linux-x64": [f"manylinux_2_{minor}_x86_64" for minor in range(17, 29)]
    + ["manylinux2014_x86_64"],
    "windows-x64": ["win_amd64"],
    "macos-arm64": ["macosx_14_0_arm64"],
}
_PLATFORM_OF_MACHINE = {
    ("Linux", "x86_64"): "linux-x64",
    ("Windows", "AMD64"): "windows-x64",
    ("Darwin", "arm64"): "macos-arm64",
}


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--all", action="store_true", help="for every Blender and platform")
    parser.add_argument("--blender", choices=BLENDERS, default="5.2")
    parser.add_argument("--platform", choices=PLATFORM_TAGS, help="by default, this machine's")
    parser.add_argument("--python", help="for a Blender built on another Python, such as 3.14")
    parser.add_argument("--out", type=Path, default=ROOT / "dist", help="the archives' folder")
    options = parser.parse_args()
    try:
        blenders = list(BLENDERS) if options.all else [options.blender]
        targets = list(PLATFORM_TAGS) if options.all else [options.platform or _own_platform()]
        for blender, target in itertools.product(blenders, targets):
            print(build(blender, target, options.out, options.python), flush=True)
    except (OSError, ValueError) as error:
        print(f"error: the archive was not built: {error}", file=sys.stderr)
        return 1
    return 0


def build(blender_name: str, target: str, out: Path, python: str | None = None) -> Path:
    """Writes the archive for one version of Blender and one platform, and returns its path."""
    blender = BLENDERS[blender_name]
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    manifest = (ROOT / _MANIFEST).read_text("utf-8")
    variant = f"blender{blender_name}" + (f"-python{python}" if python else "")
    path = out / f"sensorscape-{tomllib.loads(manifest)['version']}-{variant}-{target}.zip"
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out) as folder:
        requirements = [r for r in project["project"]["dependencies"] if not r.startswith("bpy")]
        requirements += [blender.numpy, *_PLATFORM_DEPENDENCIES.get(target, ())]
        _download(requirements, python or blender.python, target, Path(folder))
        found = sorted(Path(folder).glob("*.whl"))
        wheels = [file for file in found if file.name.split("-")[0].lower() not in blender.bundled]
        draft = Path(folder, path.name)
        with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(_MANIFEST, _full_manifest(manifest, blender, target, wheels))
            for source in _sources(project["tool"]["setuptools"]["packages"]):
                archive.write(source, source.relative_to(ROOT).as_posix())
            for wheel in wheels:
                archive.write(wheel, f"wheels/{wheel.name}", zipfile.ZIP_STORED)
        if draft.stat().st_size > MAX_ARCHIVE_BYTES:
            raise ValueError(f"it would be larger than {MAX_ARCHIVE_BYTES // 10**6} MB")
        draft.replace(path)
    return path


def _own_platform() -> str:
    machine = platform.system(), platform.machine()
    if machine not in _PLATFORM_OF_MACHINE:
        raise ValueError(
            f"there is none for {' on '.join(machine)}. Sensorscape runs on Linux and Windows on "
            "x86-64, and on macOS 14 or later on Apple silicon. Choose one with --platform."
        )
    return _PLATFORM_OF_MACHINE[machine]


def _download(requirements: list[str], python: str, target: str, folder: Path) -> None:
    options = ["--quiet", "--only-binary=:all:", f"--python-version={python}", f"--dest={folder}"]
    options += [f"--platform={tag}" for tag in PLATFORM_TAGS[target]]
    command = [sys.executable, "-m", "pip", "download", *options, *requirements]
    if subprocess.call(command, stdout=sys.stderr):
        raise ValueError("pip could not download the wheels; its reason is above")


def _sources(packages: list[str]) -> list[Path]:
    folders = [ROOT.joinpath(*package.split(".")[1:]) for package in packages]
    files = sorted(path for folder in folders for path in folder.iterdir())
    modules = [path for path in files if path.suffix in (".py", ".wgsl", ".js")]
    tools = {ROOT / "scripts" / f"{name}.py" for name in _DEVELOPER_SCRIPTS}
    return [ROOT / "LICENSE", ROOT / "README.md", *(path for path in modules if path not in tools)]


def _full_manifest(manifest: str, blender: BlenderRelease, target: str, wheels: list[Path]) -> str:
    """Returns the manifest with the keys that differ from one archive to the next."""
    lowest, too_new = blender.versions
    keys = {
        "blender_version_min": lowest,
        "blender_version_max": too_new,
        "platforms": [target],
        "wheels": [f"./wheels/{wheel.name}" for wheel in wheels],
    }
    lines = "\n".join(f"{key} = {json.dumps(value)}" for key, value in keys.items() if value)
    return re.sub(r"(?m)^blender_version_min = .*$", lambda _: lines, manifest)


if __name__ == "__main__":
    sys.exit(main())
