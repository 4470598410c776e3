"""Shared helpers of the tests: paths, and builders of maps, worlds and Blender objects."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SHARED = Path(os.environ.get("SENSORSCAPE_TEST_DATA") or ROOT.parent / "shared" / "data")


def require(condition, reason):
    """Skips the test unless the condition holds. In CI, a skip counts as a failure."""
    if not condition:
        pytest.skip(reason)


def files_in(folder):
    """Returns the bytes of every file below a folder."""
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}
