"""Runs ruff on all code and mypy on the source: `python scripts/lint.py`."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
_RUN = sys.executable, "-m"


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        # mypy names a package after its folder, and a checkout's folder can have any name.
        Path(folder, "sensorscape").symlink_to(ROOT, target_is_directory=True)
        mypy = ["mypy", f"--config-file={ROOT}/pyproject.toml", f"--cache-dir={ROOT}/.mypy_cache"]
        environment = {**os.environ, "MYPYPATH": str(ROOT / "benchmarks")}
        statuses = [
            subprocess.call([*_RUN, "ruff", "check", "."], cwd=ROOT),
            subprocess.call([*_RUN, "ruff", "format", "--check", "."], cwd=ROOT),
            subprocess.call([*_RUN, *mypy, "-p", "sensorscape"], cwd=folder, env=environment),
        ]
    return int(any(statuses))


if __name__ == "__main__":
    sys.exit(main())
