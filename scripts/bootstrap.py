"""Sets up a private environment on a machine that has only Python, and runs something in it.

    python scripts/bootstrap.py demo       or any other sensorscape command
    python scripts/bootstrap.py test       further arguments go to pytest
    python scripts/bootstrap.py lint
    python scripts/bootstrap.py benchmark

Put --blender 4.5 or --blender 5.2 first to choose the version. This runs on Python 3.8 and later.
"""

from __future__ import annotations

import argparse
import hashlib
import os
import runpy
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENTS = Path(os.environ.get("SENSORSCAPE_ENVIRONMENTS") or ROOT / ".venv").absolute()
PYTHON_FOR_BLENDER = {"5.2": "3.13", "4.5": "3.11"}  # the newest first


class Failure(Exception):
    pass


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--blender", choices=list(PYTHON_FOR_BLENDER))
    parser.add_argument("task")
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    try:
        return run_task(options.blender or default_blender(), options.task, options.arguments)
    except Failure as failure:
        print(f"error: {failure}", file=sys.stderr)
    except KeyboardInterrupt:
        print("error: Interrupted.", file=sys.stderr)
    return 1


def run_task(blender: str, task: str, arguments: list[str]) -> int:
    extras = {"test": ["test", "judges"], "lint": ["lint"], "benchmark": ["judges", "peers"]}.get(
        task, []
    )
    check_libraries(with_judges=task == "benchmark")
    python = str(environment(blender, extras))
    # Nothing is compiled in advance, so with this set, every start would take twice as long.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    if task == "test":
        return subprocess.call([python, "-m", "pytest", *arguments], cwd=ROOT)
    if task == "lint":
        return subprocess.call([python, str(ROOT / "scripts" / "lint.py")], cwd=ROOT)
    if task == "benchmark":
        return subprocess.call([python, str(ROOT / "benchmarks" / "run.py"), *arguments])
    return subprocess.call([python, "-P", "-m", "sensorscape", task, *arguments])


def check_libraries(with_judges: bool) -> None:
    libraries = runpy.run_path(str(ROOT / "stage" / "runtime" / "system_libraries.py"))
    needed = [*libraries["FOR_BLENDER"], *(libraries["FOR_JUDGES"] if with_judges else ())]
    missing = libraries["missing"](needed)
    if missing:
        raise Failure(libraries["advice"](missing))


def default_blender() -> str:
    """One that is set up already, or else the newest whose Python is here, or else the newest."""
    ready = (blender for blender in PYTHON_FOR_BLENDER if python_in(folder_for(blender)).exists())
    possible = (blender for blender, python in PYTHON_FOR_BLENDER.items() if find_python(python))
    return next(ready, None) or next(possible, None) or next(iter(PYTHON_FOR_BLENDER))


def environment(blender: str, extras: list[str]) -> Path:
    """The Python of an environment that holds this checkout and the extras."""
    folder = folder_for(blender)
    python = python_in(folder)
    if not succeeds([str(python), "-m", "pip", "--version"]):
        version = PYTHON_FOR_BLENDER[blender]
        make_environment(find_python(version) or download_python(version), folder)
    project = hashlib.sha256(bytes(ROOT) + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    stamps = [folder / f"installed-{name}" for name in ("sensorscape", *extras)]
    if not all(stamp.exists() and stamp.read_text() == project for stamp in stamps):
        say(f"Installing Blender {blender} and the other dependencies into {folder}")
        pip_install(python, "--editable", f".[{','.join(extras)}]" if extras else ".")
        for stamp in stamps:
            stamp.write_text(project)
    return python


def folder_for(blender: str) -> Path:
    return ENVIRONMENTS / f"blender-{blender}"


def python_in(folder: Path) -> Path:
    return folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def find_python(version: str) -> list[str] | None:
    """The command that starts a CPython of this version."""
    probe = (
        "import sys; sys.exit(sys.implementation.name != 'cpython'"
        f" or '%d.%d' % sys.version_info[:2] != '{version}')"
    )
    return next((c for c in python_candidates(version) if succeeds([*c, "-c", probe])), None)


def python_candidates(version: str) -> Iterator[list[str]]:
    yield [sys.executable]
    yield [f"python{version}"]
    yield ["py", f"-{version}"]
    pyenv = Path(os.environ.get("PYENV_ROOT") or os.path.expanduser("~/.pyenv"))  # noqa: PTH111
    for path in sorted(pyenv.glob(f"versions/{version}.*/bin/python"), reverse=True):
        yield [str(path)]
    for home in sorted((ENVIRONMENTS / "pythons").glob(f"cpython-{version}.*")):
        yield [str(home / ("python.exe" if os.name == "nt" else "bin/python"))]


def download_python(version: str) -> list[str]:
    say(f"Blender needs Python {version}, which is not here. Fetching it with uv")
    helper = ENVIRONMENTS / "uv"
    make_environment([sys.executable], helper)
    pip_install(python_in(helper), "uv")
    place = ["--install-dir", str(ENVIRONMENTS / "pythons"), "--no-bin"]
    command = [str(python_in(helper)), "-m", "uv", "python", "install", version, *place]
    subprocess.call(command, stdout=sys.stderr)
    found = find_python(version)
    if not found:
        raise Failure(
            f"Python {version} could not be fetched. Install it from python.org or with your "
            "system's package manager, and run this command again."
        )
    return found


def make_environment(python: list[str], folder: Path) -> None:
    if not succeeds([*python, "-m", "venv", "--clear", str(folder)]):
        shutil.rmtree(folder, ignore_errors=True)
        raise Failure(
            f"{' '.join(python)} cannot make an environment in {folder}. Check that you may write "
            "there. On Debian and Ubuntu, install what it needs with:\n"
            "  sudo apt-get install -y python3-venv"
        )


def pip_install(python: Path, *what: str) -> None:
    command = [str(python), "-m", "pip", "install", "--quiet", "--no-compile", *what]
    if subprocess.call(command, cwd=ROOT, stdout=sys.stderr):
        raise Failure(
            "pip failed; its reason is above. Check the network and the free space (3 GB), "
            "and run this command again."
        )


def succeeds(command: list[str]) -> bool:
    try:
        return subprocess.run(command, capture_output=True).returncode == 0
    except OSError:
        return False


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


if __name__ == "__main__":
    sys.exit(main())
