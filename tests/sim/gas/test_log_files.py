"""Logs, occupancy and wind files: whole, damaged and at random."""

import shutil
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sensorscape import InputError, SensorscapeError, SensorscapeWarning, SetupError, open_gas_logs
from sensorscape.sim.gas.gaden import libbsc
from sensorscape.sim.gas.gaden.documents import read_settings
from sensorscape.sim.gas.gaden.log_files import read_log
from sensorscape.sim.gas.gaden.text_grids import occupancy_text, read_occupancy

from support import gas
from support.gas import envelope, version_3, write_logs

TEXT_FILAMENTS = f"Filaments\n{gas.MOLES:.7f} {gas.AIR:.7f}\n"
PAYLOADS = {
    "1": gas.version_1,
    "2.4": lambda filaments: gas.version_2(filaments, minor=4),
    "2.6": gas.version_2,
    "3.0": version_3,
}
filament_lists = st.lists(
    st.tuples(*[st.floats(-2, 2, width=32)] * 3, st.floats(0.01, 2)), max_size=20
)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("log") / "iteration_0"


def read(path, data):
    path.write_bytes(data)
    return read_log(path)


@given(st.sampled_from(list(PAYLOADS)), filament_lists)
def test_every_generation_gives_its_filaments_back(path, generation, filaments):
    frame = read(path, zlib.compress(PAYLOADS[generation](filaments)))
    assert (frame.generation, frame.gas, frame.grid.cells) == (generation, "methane", gas.CELLS)
    np.testing.assert_allclose(frame.filaments, np.reshape(filaments, (-1, 4)), rtol=1e-6)


@pytest.mark.parametrize("size", [None, 0])
def test_a_stored_payload_reads(path, size):
    assert read(path, envelope(version_3(), size, method=0)).filaments.tolist() == [list(gas.PUFF)]


def test_text_filaments_keep_the_last_wind_that_was_written(tmp_path):
    winds = ("Wind\n16 12 8 500 0 0\nEndWind\n", "", "Wind\n16 12 8 700 0 0\nEndWind\n", "")
    (tmp_path / "OccupancyGrid3D.csv").write_text(gas.occupancy())
    for number, wind in enumerate(winds):
        text = gas.text_log(f"{TEXT_FILAMENTS}{wind}7 0 0 0 40000\n")
        (tmp_path / f"iteration_{number}").write_bytes(zlib.compress(text))
    (log,) = open_gas_logs(tmp_path)
    assert log.ppm([0, 0, 0], 1) == pytest.approx(gas.PEAK_PPM, rel=1e-3)
    speeds = [log.wind_m_s([0.1, 0.1, 0.1], number)[0, 0] for number in (0, 1, 3, 2, 1)]
    assert speeds == pytest.approx([0.5, 0.5, 0.7, 0.7, 0.5])


def test_text_cells_are_in_thousandths(path):
    frame = read(path, zlib.compress(gas.text_log("3 2 1 1500 250 0 -100\n")))
    assert frame.cells_ppm[1, 2, 3] == frame.cells_ppm.sum() == pytest.approx(1.5)
    assert frame.wind_m_s[1, 2, 3] == pytest.approx([0.25, 0, -0.1])


def libbsc_block(size):
    header = struct.pack("<6I", 28, size, 0, 0, 0, zlib.adler32(b""))
    return header + struct.pack("<I", zlib.adler32(header))


DAMAGED = {
    "it is empty": b"",
    "starts like no GADEN log": b"<html>Not found</html>",
    "it is truncated\\.": envelope(version_3())[:-9],
    "truncated within its header": zlib.compress(gas.version_1()[:100]),
    "truncated within a filament": zlib.compress(gas.version_2()[:-1]),
    "truncated, with 1 of 12,288 cells": gas.text_log("0 0 0 1 0 0 0\n", "ppm"),
    "counts 1,000,000,000,000 filaments, but has 16 bytes": envelope(version_3(count=10**12)),
    "counts 5 of 12,288 cells": envelope(version_3(count=5, cells_ppm=np.zeros(gas.SHAPE))),
    "inflates past its stated size of 100 bytes": envelope(bytes(50_000_000), size=100),
    "holds 1\\d\\d bytes, but states 5,000": envelope(version_3(), size=5000),
    "above the limit of 1 GB": envelope(b"", size=1 << 40),
    "inflates to 9,999 bytes, but its stated size is 50": envelope(
        libbsc_block(9999), 50, method=2
    ),
    "unknown compression 7": envelope(b"", method=7),
    "unknown format version 4.0": zlib.compress(struct.pack("<2i", 4, 0)),
    "are NaN or too large": envelope(version_3([(np.nan, 0, 0, 1)])),
    "has no width": envelope(version_3([(0, 0, 0, 0)])),
    "a cell outside its grid": zlib.compress(gas.text_log("99 0 0 1 0 0 0\n")),
}


@pytest.mark.parametrize("cause", DAMAGED)
def test_a_damaged_log_is_named_with_its_cause(path, cause):
    with pytest.raises(InputError, match=f"iteration_0: is no usable GADEN log, as .*{cause}"):
        read(path, DAMAGED[cause])


def test_a_missing_libbsc_is_named_with_the_remedy(path, monkeypatch):
    monkeypatch.delenv("SENSORSCAPE_LIBBSC", raising=False)
    monkeypatch.setattr("ctypes.util.find_library", lambda name: None)
    libbsc._library.cache_clear()
    with pytest.raises(SetupError, match=r"iteration_0: .*this system lacks\. Build libbsc"):
        read(path, envelope(libbsc_block(50), 50, method=2))


def test_a_libbsc_that_does_not_load_is_named(path, monkeypatch):
    monkeypatch.setenv("SENSORSCAPE_LIBBSC", str(path.with_name("absent.so")))
    with pytest.raises(SetupError, match=r"iteration_0: .*absent\.so.*SENSORSCAPE_LIBBSC"):
        read(path, envelope(libbsc_block(50), 50, method=2))


def mutated(original):
    def apply(edits, length):
        data = bytearray(original)
        for place, new in edits:
            data[place : place + len(new)] = new
        return bytes(data[:length])

    words = st.sampled_from([b"\xff" * 4, b"\0" * 4, b"\x7f" * 4, b"nan", b"-", b"\n", b"1e999"])
    edit = st.tuples(st.integers(0, min(len(original), 400)), words | st.binary(max_size=3))
    return st.builds(apply, st.lists(edit, max_size=3), st.none() | st.integers(0, len(original)))


@pytest.mark.parametrize(
    "payload",
    [
        *(make([gas.PUFF] * 3) for make in PAYLOADS.values()),
        gas.text_log("3 2 1 1500 250 0 -100\n"),
        gas.text_log(f"{TEXT_FILAMENTS}Wind\n1 1 1 5 0 0\nEndWind\n7 0 0 0 40000\n"),
    ],
    ids=[*PAYLOADS, "text cells", "text filaments"],
)
@given(data=st.data())
def test_a_mutated_log_reads_or_is_refused(path, payload, data):
    try:
        frame = read(path, zlib.compress(data.draw(mutated(payload))))
    except InputError as error:
        assert str(error).startswith(f"{path}: ")
    else:
        assert np.isfinite(frame.cells_ppm if frame.filaments is None else frame.filaments).all()


@pytest.mark.parametrize(
    ("original", "reader"),
    [
        (envelope(version_3()), read_log),
        (gas.occupancy().encode(), read_occupancy),
        (
            b"source:\n  position: [1, 2]\ndeltaTime: 0.1\n",
            lambda p: read_settings(p).number_at("deltaTime", 1),
        ),
    ],
    ids=["envelope", "occupancy", "yaml"],
)
@given(data=st.data())
def test_any_other_mutated_file_reads_or_is_refused(path, original, reader, data):
    path.write_bytes(data.draw(mutated(original)))
    try:
        assert reader(path) is not None
    except SensorscapeError as error:
        assert str(error).startswith(str(path))


@given(st.integers(0, 2**32))
def test_an_occupancy_grid_survives_writing_and_reading(path, seed):
    states = np.random.default_rng(seed).integers(0, 3, gas.SHAPE)
    path.write_text(gas.occupancy(states))
    grid, found = read_occupancy(path)
    assert (found == states).all()
    assert occupancy_text(grid, found).split()[14:] == path.read_bytes().split()[14:]


def test_a_gap_is_named_and_the_log_before_it_is_held(tmp_path):
    write_logs(tmp_path, [[]] * 5)
    for number in (1, 2):
        (tmp_path / "result" / f"iteration_{number}").unlink()
    with pytest.warns(SensorscapeWarning, match="iteration_1: is missing, the first of 2 in gaps"):
        (log,) = open_gas_logs(tmp_path)
    assert [log.iteration_at(time_s) for time_s in range(5)] == [0, 0, 0, 3, 4]
    with pytest.raises(InputError, match="iteration_2: does not exist"):
        log.field(2)


def test_logs_are_read_only_when_they_are_asked_for(tmp_path):
    (write_logs(tmp_path, [[gas.PUFF]] * 3) / "result" / "iteration_1").write_bytes(b"x")
    (log,) = open_gas_logs(tmp_path)
    assert log.ppm([0, 0, 0], 2) == pytest.approx(gas.PEAK_PPM)
    with pytest.raises(InputError, match=r"iteration_1: .*truncated"):
        log.field(1)


def test_a_log_from_another_run_is_named(tmp_path):
    (write_logs(tmp_path) / "result" / "iteration_1").write_bytes(envelope(version_3(gas=0)))
    with pytest.raises(InputError, match=r"iteration_1: has ethanol .* earlier run"):
        open_gas_logs(tmp_path)[0].field(1)


def test_a_missing_or_foreign_occupancy_is_named(tmp_path):
    path = write_logs(tmp_path) / "OccupancyGrid3D.csv"
    path.write_text(gas.occupancy().replace("-4.0", "-5.0").replace(" 4.0", " 3.0"))
    with pytest.raises(InputError, match=r"OccupancyGrid3D.csv: has .*\(-5, .* but the logs have"):
        open_gas_logs(tmp_path)[0].field(0)
    path.write_text(gas.occupancy()[:-70])
    with pytest.raises(InputError, match=r"OccupancyGrid3D.csv: .* values for 12,288 cells"):
        open_gas_logs(tmp_path)[0].field(0)
    path.unlink()
    with pytest.warns(SensorscapeWarning, match=r"no OccupancyGrid3D.csv .* not stopped by walls"):
        assert open_gas_logs(tmp_path)[0].ppm([0, 0, 0], 0) > 0


def test_a_missing_or_foreign_wind_is_named(tmp_path):
    (write_logs(tmp_path) / "wind" / "wind_iteration_0").write_bytes(bytes(800))
    with pytest.raises(InputError, match="wind_iteration_0: has 800 bytes, which does not fit"):
        open_gas_logs(tmp_path)[0].wind_cells_m_s(0)
    shutil.rmtree(tmp_path / "wind")
    with pytest.raises(InputError, match="wind_iteration_0: is missing, though iteration_0 has"):
        open_gas_logs(tmp_path)[0].wind_cells_m_s(0)
