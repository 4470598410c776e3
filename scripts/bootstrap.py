"""Sets up a private environment on a machine that has only Python, and runs something in it.

    python scripts/bootstrap.py demo             or any other sensorscape command
    python scripts/bootstrap.py check [PATH...]  lint, types, and the quick tests or the given ones
    python scripts/bootstrap.py test             all tests; further arguments go to pytest
    python scripts/bootstrap.py lint             ruff and mypy
    python scripts/bootstrap.py docs             writes the references and tests/public_api.txt anew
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
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENTS = Path(os.environ.get("SENSORSCAPE_ENVIRONMENTS") or ROOT / ".venv").absolute()
PYTHON_FOR_BLENDER = {"5.2": "3.13", "4.5": "3.11"}  # the newest first
EXTRAS_FOR_TASK = {
    "check": ["test", "judges", "lint"],
    "test": ["test", "judges"],
    "lint": ["lint"],
    "docs": ["test"],
    "benchmark": ["judges", "peers"],
}
PAGE_GENERATORS = {"scenario-reference.md": "reference", "python-reference.md": "python_reference"}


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
    except KeyboardInterrupt:
        fail("Interrupted.")


def run_task(blender: str, task: str, arguments: list[str]) -> int:
    """Prepares the environment that a task needs, runs the task, and returns its exit status."""
    check_libraries(for_benchmarks=task == "benchmark")
    python = str(environment(blender, EXTRAS_FOR_TASK.get(task, [])))
    # pip writes no bytecode here, so this variable would make every start take twice as long.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    if task == "check":
        return check(python, arguments)
    if task == "docs":
        return write_docs(python)
    if task == "test":
        return subprocess.call([python, "-m", "pytest", *arguments], cwd=ROOT)
    if task == "lint":
        return subprocess.call([python, "scripts/lint.py"], cwd=ROOT)
    if task == "benchmark":
        return subprocess.call([python, str(ROOT / "benchmarks" / "run.py"), *arguments])
    return subprocess.call([python, "-P", "-m", "sensorscape", task, *arguments])


def check(python: str, arguments: list[str]) -> int:
    """Runs the linters and pytest side by side. Without arguments, pytest runs the quick tests."""
    lint = [python, "scripts/lint.py"]
    with subprocess.Popen(lint, cwd=ROOT, stdout=subprocess.PIPE, text=True) as linters:
        pytest = [python, "-m", "pytest", "-q", *(arguments or ["-m", "quick"])]
        status = subprocess.call(pytest, cwd=ROOT)
        print(linters.communicate()[0], end="")
    for name, code in (("Lint and types", linters.returncode), ("Tests", status)):
        print(f"{name}: {'FAILED' if code else 'passed'}")
    return status or linters.returncode


def write_docs(python: str) -> int:
    """Writes the generated pages of the manual, and the pinned list of public names."""
    for page, generator in PAGE_GENERATORS.items():
        command = [python, "-P", "-X", "utf8", "-m", f"sensorscape.scripts.{generator}"]
        result = subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8")
        if result.returncode:
            fail(f"docs/{page} could not be generated; the reason is above.")
        (ROOT / "docs" / page).write_bytes(result.stdout.encode())
    return subprocess.call([python, "-P", "tests/test_public_api.py"], cwd=ROOT)


def check_libraries(for_benchmarks: bool) -> None:
    """Fails with the command that installs them if any system libraries are missing."""
    libraries = runpy.run_path(str(ROOT / "stage" / "runtime" / "system_libraries.py"))
    needed = [*libraries["FOR_BLENDER"], *(libraries["FOR_BENCHMARKS"] if for_benchmarks else ())]
    if advice := libraries["install_advice"](needed):
        fail(advice)


def default_blender() -> str:
    """Returns a Blender version that is set up, or else the newest whose Python is installed."""
    ready = (blender for blender in PYTHON_FOR_BLENDER if python_in(folder_for(blender)).exists())
    possible = (blender for blender, python in PYTHON_FOR_BLENDER.items() if find_python(python))
    return next(ready, None) or next(possible, None) or next(iter(PYTHON_FOR_BLENDER))


def environment(blender: str, extras: list[str]) -> Path:
    """Returns the Python of an environment, after installing this checkout and the extras there."""
    folder = folder_for(blender)
    python = python_in(folder)
    if not succeeds([str(python), "-m", "pip", "--version"]):
        version = PYTHON_FOR_BLENDER[blender]
        make_environment(find_python(version) or download_python(version), folder)
    project = hashlib.sha256(bytes(ROOT) + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    stamps = [folder / f"installed-{name}" for name in ("sensorscape", *extras)]
    if not all(stamp.exists() and stamp.read_text() == project for stamp in stamps):
        print(f"Installing Blender {blender} and other packages into {folder}", file=sys.stderr)
        pip_install(python, "--editable", f".[{','.join(extras)}]" if extras else ".")
        for stamp in stamps:
            stamp.write_text(project)
    return python


def folder_for(blender: str) -> Path:
    return ENVIRONMENTS / f"blender-{blender}"


def python_in(folder: Path) -> Path:
    return folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def find_python(version: str) -> list[str] | None:
    """Returns the command that starts a CPython of this version, if one is installed."""
    probe = (
        "import sys; sys.exit(sys.implementation.name != 'cpython'"
        f" or '%d.%d' % sys.version_info[:2] != '{version}')"
    )
    pyenv = Path(os.environ.get("PYENV_ROOT") or os.path.expanduser("~/.pyenv"))  # noqa: PTH111
    paths = sorted(pyenv.glob(f"versions/{version}.*/bin/python"), reverse=True)
    program = "python.exe" if os.name == "nt" else "bin/python"
    paths += sorted(ENVIRONMENTS.glob(f"pythons/cpython-{version}.*/{program}"))  # from uv
    commands = [[sys.executable], [f"python{version}"], ["py", f"-{version}"]]
    commands += [[str(path)] for path in paths]
    return next((command for command in commands if succeeds([*command, "-c", probe])), None)


def download_python(version: str) -> list[str]:
    """Fetches a Python with uv, and returns the command that starts it."""
    print(f"Blender needs Python {version}. Fetching it with uv", file=sys.stderr)
    uv_folder = ENVIRONMENTS / "uv"
    make_environment([sys.executable], uv_folder)
    pip_install(python_in(uv_folder), "uv")
    flags = ["--install-dir", str(ENVIRONMENTS / "pythons"), "--no-bin"]
    command = [str(python_in(uv_folder)), "-m", "uv", "python", "install", version, *flags]
    subprocess.call(command, stdout=sys.stderr)
    if not (found := find_python(version)):
        fail(
            f"Python {version} could not be fetched. Install it from python.org or with your "
            "system's package manager, and run this command again."
        )
    return found


def make_environment(python: list[str], folder: Path) -> None:
    if not succeeds([*python, "-m", "venv", "--clear", str(folder)]):
        shutil.rmtree(folder, ignore_errors=True)
        fail(
            f"{' '.join(python)} cannot make an environment in {folder}. Check that you may write "
            "there. On Debian and Ubuntu, install what it needs with:\n"
            "  sudo apt-get install -y python3-venv"
        )


def pip_install(python: Path, *arguments: str) -> None:
    command = [str(python), "-m", "pip", "install", "--quiet", "--no-compile", *arguments]
    if subprocess.call(command, cwd=ROOT, stdout=sys.stderr):
        fail(
            "pip failed; its reason is above. Check the network and the free space (3 GB), "
            "and run this command again."
        )


def succeeds(command: list[str]) -> bool:
    try:
        return subprocess.run(command, capture_output=True).returncode == 0
    except OSError:
        return False


def fail(advice: str) -> NoReturn:
    sys.exit(f"error: {advice}")


if __name__ == "__main__":
    sys.exit(main())
