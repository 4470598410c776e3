"""The cache of compiled kernels."""

import os
import subprocess
import sys

from support import ROOT

SOURCE = """
from typing import NamedTuple
from sensorscape.sim.base.kernels import kernel

class {name}(NamedTuple):
    value: int

@kernel
def doubled(argument):
    return 2 * argument.value

assert doubled({name}(2)) == 4
"""


def test_a_cache_from_before_an_upgrade_is_ignored_though_its_classes_are_gone(tmp_path):
    environment = os.environ | {"PYTHONPATH": str(ROOT.parent), "NUMBA_CACHE_DIR": str(tmp_path)}
    for day, name in enumerate(("Old", "New"), 1):
        (path := tmp_path / "upgraded.py").write_text(SOURCE.format(name=name))
        os.utime(path, (86400 * day,) * 2)
        command = [sys.executable, "-c", "import upgraded"]
        subprocess.run(command, cwd=tmp_path, env=environment, check=True)
    assert list(tmp_path.rglob("*.nbi"))
