import json
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil
import pytest

import sensorscape as ss

from support import files_in
from support.collada import hill, write_dae, write_picture
from support.commands import facts_of, sensorscape, write_small_scenario
from support.gas import PUFF, write_logs
from support.serving import eventually

SCENARIO = f"""
seed = 5
duration_s = 2
origin_lonlat = [10, 60]
terrain = {{ elevation = "heights.tif" }}
vegetation = [{{ name = "wood", density = 0.2, models = [{{ asset = "pine" }}] }}]
gas = [{{ name = "leak", logs = "logs", look = "puffs", loop = true }}]

[[rig]]
name = "cart"
waypoints_m = [{list(PUFF[:3])}, [{PUFF[0] + 1}, {PUFF[1]}, {PUFF[2]}]]
speed_m_s = 0.2
lidar = [{{ name = "top", model = "grid", beams = 8, columns = 64 }}]
camera = [{{ name = "eye", size_px = [32, 24], rate_hz = 2, samples = 2, denoise = false }}]
imu = [{{ name = "imu", rate_hz = 100 }}]
gnss = [{{ name = "gps" }}]
magnetometer = [{{ name = "compass" }}]
mox = [{{ name = "mox", model = "tgs2600", rate_hz = 100, noise = 0.001 }}]
pid = [{{ name = "pid", noise_ppm = 1 }}]
anemometer = [{{ name = "vane", noise_deg = 3 }}]
tdlas = [{{ name = "laser" }}]
"""


@contextmanager
def started(*arguments, module="sensorscape", **options):
    command = [sys.executable, "-P", "-m", module, *map(str, arguments)]
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            with suppress(psutil.NoSuchProcess):
                process.kill()


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def sweeps_in(folder):
    return len(list(folder.glob("cart/top/*.npz")))


def lay_trap(source, out):
    """Begins the recording, and puts a pipe in place of a sweep."""
    facts_of("run", source, "--out", out, "--shard=0/20")
    os.mkfifo(trap := out / "cart/top/000012.npz")
    return trap


@contextmanager
def sprung(trap):
    """Waits for a child to read the pipe. It hangs there, and the next finds no pipe."""

    def other_end():
        with suppress(OSError):
            return os.open(trap, os.O_WRONLY | os.O_NONBLOCK)

    with os.fdopen(eventually(other_end, 240), "wb"):
        trap.unlink()
        yield


def holds_pipe(process, trap):
    with suppress(OSError):
        return any(
            str(link.readlink()).startswith(str(trap))
            for link in Path(f"/proc/{process.pid}/fd").iterdir()
        )


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("farm")
    write_logs(folder / "logs")
    return write_small_scenario(folder, SCENARIO)


@pytest.fixture(scope="module")
def alone(source):
    """The recording of one process, which all others must equal to the byte."""
    facts_of("run", source, "--out", out := source.with_name("alone"))
    ohms = ss.open_recording(out)["cart/mox"].table["resistance_ohm"]
    assert np.ptp(ohms) > 20 * np.diff(ohms).std()  # it responds, and slowly
    return out


def test_shards_in_any_order_and_at_once_give_the_same_files(source, alone, tmp_path):
    first = facts_of("run", source, "--out", tmp_path, "--shard", "2/3")
    assert not first["complete"] and not ss.verify(tmp_path)
    with ExitStack() as stack:
        flags = "run", source, "--out", tmp_path, "--json", "--shard"
        shards = [stack.enter_context(started(*flags, f"{n}/3")) for n in (1, 0)]
        facts = [first, *(json.loads(shard.communicate()[0]) for shard in shards)]
    assert files_in(tmp_path) == files_in(alone) and any(result["complete"] for result in facts)
    assert sum(result["samples_written"] for result in facts) == sum(
        map(len, ss.open_recording(alone).values())
    )


def test_a_run_killed_at_random_moments_does_only_the_rest(source, alone, tmp_path):
    """User report 34."""
    for count, workers in zip(
        sorted(random.Random(1).sample(range(1, 15), 2)), (0, 2), strict=True
    ):
        with started("run", source, "--out", tmp_path, "--workers", workers) as run:
            eventually(lambda: sweeps_in(tmp_path) > count, 120)  # noqa: B023
            children = run.children()
        eventually(lambda: all(map(is_gone, children)))  # noqa: B023
    before = {path: path.stat().st_mtime_ns for path in tmp_path.glob("cart/top/*.npz")}
    facts = facts_of("run", source, "--out", tmp_path, "--workers", 2)
    assert facts["samples_kept"] >= len(before) and facts["samples_written"]
    assert before == {path: path.stat().st_mtime_ns for path in before}
    assert files_in(tmp_path) == files_in(alone)


def test_a_dask_run_outlives_a_killed_worker_and_a_hung_child(source, alone, tmp_path):
    """User report 35."""
    local = "--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"
    found, out = f"--scheduler-file={tmp_path / 'scheduler.json'}", tmp_path / "out"
    trap = lay_trap(source, out)
    with ExitStack() as stack:

        def start(role, *flags):
            module = f"distributed.cli.dask_{role}"
            return stack.enter_context(
                started(*local, found, *flags, module=module, stderr=subprocess.DEVNULL)
            )

        start("scheduler", "--port=0")
        workers = [start("worker", "--nthreads=1", "--no-nanny") for _ in range(2)]
        eventually(
            lambda: (
                (tmp_path / "scheduler.json").is_file()
                and (tmp_path / "scheduler.json").stat().st_size
            ),
            60,
        )
        address = json.loads((tmp_path / "scheduler.json").read_text())["address"]
        run = stack.enter_context(
            started("run", source, "--out", out, "--scheduler", address, "--timeout=15", "--json")
        )
        stack.enter_context(sprung(trap))
        eventually(lambda: any(holds_pipe(c, trap) for w in workers for c in w.children()))
        workers.sort(key=lambda worker: any(holds_pipe(child, trap) for child in worker.children()))
        (hung,), (orphan,) = workers[1].children(), eventually(workers[0].children, 60)
        workers[0].kill()
        facts = json.loads(run.communicate(timeout=240)[0])
        assert run.returncode == 0 and any("was killed" in text for text in facts["warnings"])
        assert is_gone(orphan) and is_gone(hung) and not workers[1].children()
    assert files_in(out) == files_in(alone)


def test_tasks_that_keep_failing_are_listed_and_the_status_says_so(source, tmp_path):
    trap = lay_trap(source, tmp_path)
    flags = "--out", tmp_path, "--workers=1", "--retries=0", "--json"
    with started("run", source, *flags) as run, sprung(trap):
        run.children()[0].kill()
        facts = json.loads(run.communicate()[0])
    assert run.returncode == 1 and not facts["complete"] and sweeps_in(tmp_path) >= 19
    assert len(facts["failures"]) == 1 and "status -9" in facts["error"]


def test_a_full_disk_loses_nothing_that_was_written(source, alone, tmp_path):
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    facts_of("run", source, "--out", tmp_path, "--shard=0/2")
    before = files_in(tmp_path)
    failed = sensorscape("run", source, "--out", tmp_path, preexec_fn=limit, restore_signals=False)
    assert failed.returncode == 1 and "Free some space" in failed.stderr
    assert files_in(tmp_path).items() >= before.items() and not list(tmp_path.rglob("*.partial"))
    assert facts_of("run", source, "--out", tmp_path)["samples_written"] == 0
    assert files_in(tmp_path) == files_in(alone)


def test_verify_finds_damage_and_the_next_run_redoes_just_that(source, alone, tmp_path):
    shutil.copytree(alone, out := tmp_path / "out")
    assert facts_of("verify", out)["ok"]
    subprocess.run(["sha256sum", "--check", "--quiet", "checksums.txt"], cwd=out, check=True)
    rotten, data = out / "cart/top/000003.npz", (out / "cart/top/000003.npz").read_bytes()
    rotten.write_bytes(data[:-300] + bytes([data[-300] ^ 1]) + data[-299:])
    os.utime(rotten, (0, 0))
    (out / "cart/gps.csv").write_text("time_s\n")
    (out / "cart/eye/000001.png").unlink()
    checked = sensorscape("verify", out, "--json")
    facts = json.loads(checked.stdout)
    assert checked.returncode == 1 and facts["missing"] == ["cart/eye/000001.png"]
    assert facts["damaged"] == ["cart/gps.csv", "cart/top/000003.npz"]
    redone = 2 + len(ss.open_recording(alone)["cart/gps"])
    assert facts_of("run", source, "--out", out)["samples_written"] == redone
    assert files_in(out) == files_in(alone)


def test_changed_inputs_are_named_and_a_dry_run_writes_nothing(source, alone, tmp_path):
    shutil.copytree(source.parent, folder := tmp_path / "moved")
    facts = facts_of("run", folder / source.name, "--out", folder / "alone", "--dry-run")
    size = sum(len(data) for name, data in files_in(alone).items() if name.parts[0] == "cart")
    assert facts["samples"] == sum(map(len, ss.open_recording(alone).values()))
    assert 0.5 < sum(sensor["bytes"] for sensor in facts["sensors"].values()) / size < 2
    assert facts["seconds"] > 0
    (folder / source.name).write_text(SCENARIO.replace("seed = 5", "seed = 6"))
    (folder / "logs/sim.yaml").write_text("deltaTime: 0.25\nsaveDeltaTime: 0.95\n")
    refused = sensorscape("run", folder / source.name, "--out", folder / "alone")
    assert refused.returncode == 2 and "changed: seed, the logs of leak." in refused.stderr
    assert files_in(folder / "alone") == files_in(alone)


def test_a_packed_scene_runs_with_its_originals_gone(source, alone, tmp_path):
    shutil.copytree(source.parent, home := tmp_path / "home")
    write_picture(home / "a.png")
    write_dae(home / "a.dae", image="a.png", **hill())
    far = '[[model]]\nfile = "a.dae"\nposition_m = [0, 0, -500]'
    (home / source.name).write_text(SCENARIO + far)
    facts_of("pack", home / source.name, "--out", tmp_path / "packed")
    shutil.rmtree(home)
    (tmp_path / "packed").rename(tmp_path / "moved")
    facts = facts_of("run", tmp_path / "moved/scene.blend", "--out", tmp_path / "out")
    ours, theirs = files_in(tmp_path / "out"), files_in(alone)
    assert not facts["warnings"]
    assert all(
        ours[name] == theirs[name] for name in map(Path, ("cart/mox.csv", "cart/top/000007.npz"))
    )
