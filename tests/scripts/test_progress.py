import time
from contextlib import closing

from sensorscape.sim.base import progress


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
