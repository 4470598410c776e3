import subprocess
import sys

import pytest

from sensorscape.sim.base.user_folders import cache_folder
from sensorscape.stage.runtime.environment import DEPENDENCIES


@pytest.mark.skipif(sys.platform != "linux", reason="XDG_CACHE_HOME is Linux's")
def test_the_cache_is_the_chosen_folder_or_the_users_or_a_temporary_one(tmp_path, monkeypatch):
    monkeypatch.setenv("SENSORSCAPE_CACHE", str(tmp_path / "chosen"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert cache_folder() == tmp_path / "chosen"
    monkeypatch.delenv("SENSORSCAPE_CACHE")
    assert cache_folder() == tmp_path / "sensorscape"
    monkeypatch.setenv("XDG_CACHE_HOME", __file__)
    assert cache_folder().is_dir() and cache_folder().name.startswith("sensorscape-")


def test_no_dependency_is_imported_before_the_wheels_are_found():
    code = "import sensorscape.scripts.cli, sensorscape.scripts.wheels, sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-P", "-c", code], text=True).split()
    assert not set(DEPENDENCIES) & set(loaded)
