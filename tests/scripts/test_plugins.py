"""Users' sensors in other processes: workers, Dask, the server and the command line."""

import os
import shutil
import subprocess
import sys

import pytest

import sensorscape as ss

from support import ROOT
from support.bags import messages_in
from support.commands import facts_of, sensorscape
from support.plugins import ALTIMETER, ALTIMETER_SCENARIO
from support.serving import serving


@pytest.fixture
def scenario(tmp_path):
    (tmp_path / "scenario.toml").write_text(ALTIMETER_SCENARIO)
    return tmp_path / "scenario.toml"


@pytest.fixture(scope="module")
def site_packages(tmp_path_factory):
    """A folder into which pip has installed the example."""
    folder = tmp_path_factory.mktemp("pip")
    source = shutil.copytree(ROOT / "examples" / "altimeter_plugin", folder / "source")
    pip = [sys.executable, "-m", "pip", "install", "-q", "--target", folder / "site", source]
    subprocess.run(pip, check=True)
    return folder / "site"


@pytest.fixture
def installed(site_packages, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(site_packages), prepend=os.pathsep)


def heights_in(folder):
    return ss.open_recording(folder)["drone/height"].table["height_m"].tolist()


def run_script(text, folder):
    (folder / "script.py").write_text(text)
    command = [sys.executable, "script.py"]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.install
def test_an_installed_package_records_with_workers_and_exports(installed, scenario, tmp_path):
    facts_of("run", scenario, "--out", tmp_path / "out", "--workers", 2)
    assert heights_in(tmp_path / "out") == [7.5] * 10
    assert "height_m" in (tmp_path / "out" / "report.html").read_text("utf-8")
    facts_of("export", tmp_path / "out", "--to", "rosbag2", "--out", tmp_path / "bag")
    topics = messages_in(tmp_path / "bag")
    assert [message.data for message in topics["/drone/height/height_m"]] == [7.5] * 10
    point = topics["/drone/height/point"][3]
    assert point.point.z == 7.5 and point.header.stamp.nanosec == 300_000_000


@pytest.mark.install
def test_the_server_offers_an_installed_sensor_to_a_client_without_it(installed, scenario):
    with serving(scenario, "--paused") as server, server.connect() as app:
        (reading,) = app.capture("drone/height").values()
    assert isinstance(reading, ss.Reading) and reading.height_m == 7.5


def test_a_script_without_a_main_guard_runs_once_and_its_workers_know_its_sensor(scenario):
    start = 'print("started")\nss.run("scenario.toml", "out", ss.FarmSettings(workers=2))\n'
    assert run_script(ALTIMETER + start, scenario.parent).count("started") == 1
    assert heights_in(scenario.with_name("out")) == [7.5] * 10


def test_dask_workers_know_the_sensor_of_a_script(scenario):
    start = """
if __name__ == "__main__":
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **options) as cluster:
        ss.run("scenario.toml", "out", ss.FarmSettings(scheduler=cluster.scheduler_address))
"""
    run_script(ALTIMETER + start, scenario.parent)
    assert heights_in(scenario.with_name("out")) == [7.5] * 10


def test_a_named_file_is_loaded_and_a_broken_one_spares_it(scenario, tmp_path, monkeypatch):
    result = sensorscape("run", scenario, "--out", tmp_path / "out")
    assert result.returncode and "altimeter" in result.stderr and "Traceback" not in result.stderr
    files = {tmp_path / "broken.py": "import nothing_like_it", tmp_path / "good.py": ALTIMETER}
    for path, text in files.items():
        path.write_text(text)
    monkeypatch.setenv("SENSORSCAPE_PLUGINS", os.pathsep.join(map(str, files)))
    result = sensorscape("run", scenario, "--out", tmp_path / "out")
    assert result.returncode == 0 and "broken.py" in result.stderr, result.stderr
    assert heights_in(tmp_path / "out") == [7.5] * 10
    facts_of("export", tmp_path / "out", "--to", "rosbag2", "--out", tmp_path / "bag")
    assert messages_in(tmp_path / "bag")["/drone/height/height_m"][0].data == 7.5

    (tmp_path / "good.py").write_text(ALTIMETER.replace("+ self", "- self"))
    assert sensorscape("run", scenario, "--out", tmp_path / "out").returncode, "It must not resume"
