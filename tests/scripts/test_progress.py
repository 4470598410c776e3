import time
from contextlib import closing

from sensorscape.sim.base import progress
from sensorscape.sim.base.steps import checkpoint, completed, run_in_thread


def test_a_log_gets_the_latest_count_while_a_slow_sample_is_taken(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LOG_LINES", 0.5)
    logged, deadline = "", time.monotonic() + 60
    with closing(progress.ProgressLine("Recording")) as line:
        for done in range(9):
            line.show(done, 9)
        while "8 of 9" not in logged and time.monotonic() < deadline:
            time.sleep(0.05)
            logged += capsys.readouterr().err
    assert logged.startswith("Recording: 0 of 9 samples") and "8 of 9" in logged


def test_a_long_step_shows_its_title_and_its_share_unasked(monkeypatch, capsys):
    def wait_to_be_shown():
        checkpoint(1, 4)
        logged, deadline = "", time.monotonic() + 60
        while "%" not in logged and time.monotonic() < deadline:
            time.sleep(0.05)
            logged += capsys.readouterr().err
        return logged

    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LOG_LINES", -1)
    with progress.showing_stages("Running"), progress.stage("Building"):
        logged = completed(run_in_thread("Reading the heights", wait_to_be_shown))
    assert "Building: reading the heights, 25 %, " in logged
