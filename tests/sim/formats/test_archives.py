import zipfile

import numpy as np

from sensorscape.sim.formats.archives import write_npz

ARRAYS = {
    "depth": np.linspace(0, 1, 12, dtype="f4").reshape(3, 4).T,
    "ids": np.zeros(100_000, np.uint32),
    "empty": np.zeros((0, 3), int),
    "time_s": np.float64(2),
}


def test_arrays_read_back_from_an_archive_without_a_date(tmp_path):
    write_npz(path := tmp_path / "a.npz", ARRAYS)
    with np.load(path) as found:
        np.testing.assert_equal(dict(found), ARRAYS)
    with zipfile.ZipFile(path) as archive:
        stamps = {(entry.date_time, entry.extra) for entry in archive.infolist()}
    assert stamps == {((1980, 1, 1, 0, 0, 0), b"")} and path.stat().st_size < 10_000
