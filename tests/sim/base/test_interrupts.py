import ctypes
import importlib
import signal
import sys
import threading

import pytest

from sensorscape.sim.base.files import whole_folder, write_whole
from sensorscape.sim.base.interrupts import interruptible, uninterrupted

pytestmark = pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")


@pytest.fixture(autouse=True)
def default_handler():
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler


def interrupt_in_callback():
    """C calls this function, and drops its exception."""
    ctypes.CFUNCTYPE(None)(lambda: signal.raise_signal(signal.SIGINT))()


def test_no_file_is_replaced_after_a_dropped_interrupt(tmp_path):
    write_whole(tmp_path / "file", "earlier")
    with pytest.raises(KeyboardInterrupt), interruptible():
        interrupt_in_callback()
        write_whole(tmp_path / "file", "later")
    with pytest.raises(KeyboardInterrupt), interruptible(), whole_folder(tmp_path / "new"):
        interrupt_in_callback()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_a_dropped_interrupt_stops_work_that_never_asks():
    waits = 0
    with pytest.raises(KeyboardInterrupt), interruptible():
        interrupt_in_callback()
        while (waits := waits + 1) < 6000:
            threading.Event().wait(0.01)
    assert waits < 6000


def test_an_interrupt_that_became_another_error_is_still_an_interrupt():
    with pytest.raises(KeyboardInterrupt), interruptible():
        interrupt_in_callback()
        raise RuntimeError("The operator has failed")


def test_moving_files_and_cleaning_up_are_not_cut_short():
    done = []
    with pytest.raises(KeyboardInterrupt), interruptible():
        with uninterrupted():
            signal.raise_signal(signal.SIGINT)
            done.append("moved")
        try:
            signal.raise_signal(signal.SIGINT)
        finally:
            signal.raise_signal(signal.SIGINT)
            done.append("cleaned")
    assert done == ["moved", "cleaned"]


def test_an_import_is_not_cut_short(tmp_path, monkeypatch):
    text = "import signal\nsignal.raise_signal(signal.SIGINT)\nis_whole = True"
    (tmp_path / "slow_to_load.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(KeyboardInterrupt), interruptible():
        importlib.import_module("slow_to_load")
    assert sys.modules.pop("slow_to_load").is_whole
