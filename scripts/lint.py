"""Runs ruff on all code and mypy on the source: `python scripts/lint.py`."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        # mypy names a package after its folder, and a checkout's folder can have any name.
        Path(folder, "sensorscape").symlink_to(ROOT, target_is_directory=True)
        mypy = ["mypy", f"--config-file={ROOT}/pyproject.toml", f"--cache-dir={ROOT}/.mypy_cache"]
        checks: list[tuple[Path, list[str]]] = [
            (ROOT, ["ruff", "check", "."]),
            (ROOT, ["ruff", "format", "--check", "."]),
            (Path(folder), [*mypy, "-p", "sensorscape"]),
        ]
        environment = {**os.environ, "MYPYPATH": str(ROOT / "benchmarks")}
        results = [
            subprocess.call([sys.executable, "-m", *check], cwd=cwd, env=environment)
            for cwd, check in checks
        ]
    return int(any(results))


if __name__ == "__main__":
    sys.exit(main())
