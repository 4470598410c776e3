"""Builds GADEN's files from its specification, independently of our writer."""

import math
import struct
import zlib

import numpy as np

AIR = 1 / (82.057338 * 298)  # mol/cm³
LOW, CELLS, CELL = (-4.0, -3.0, -2.0), (32, 24, 16), 0.25
HIGH = (4.0, 3.0, 2.0)
SHAPE = CELLS[::-1]
PUFF = (0.0, 0.0, 0.0, 0.4)  # its place and sigma, in metres
PEAK_PPM = 20.0
MOLES = PEAK_PPM * 1e-6 * AIR * (2 * math.pi) ** 1.5 * 40**3


def word(text):
    return struct.pack("<Q", len(text)) + text


def version_3(filaments=(PUFF,), gas=1, wind=0, count=None, cells_ppm=None):
    header = struct.pack("<5i7f", 3, 0, *CELLS, *LOW, *HIGH, CELL) + word(b"point")
    header += struct.pack("<3fi2fi", 0, 0, 0, gas, MOLES, AIR, wind)
    if cells_ppm is None:
        mode, values = b"filaments", np.reshape(filaments, (-1, 4)) * (1, 1, 1, 100)
    else:
        mode, values = b"concentrations", cells_ppm.ravel()
    count = len(values) if count is None else count
    return header + word(mode) + struct.pack("<Q", count) + values.astype("<f4").tobytes()


def version_2(filaments=(PUFF,), minor=6):
    number = "f" if minor == 6 else "d"
    header = struct.pack("<5i7f3fi", 2, minor, *CELLS, *LOW, *HIGH, CELL, 0, 0, 0, 1)
    return header + struct.pack(f"<2{number}i", MOLES, AIR, 0) + _records(filaments, number)


def version_1(filaments=(PUFF,)):
    header = struct.pack(
        "<i6d3i6di2di", 1, *LOW, *HIGH, *CELLS, *[CELL] * 3, 0, 0, 0, 1, MOLES, AIR, 0
    )
    return header + _records(filaments, "d")


def text_log(body, unit="10^⁻3ppm"):
    lines = {
        "env_min(m)": LOW, "env_max(m)": HIGH, "NumCells_XYZ": CELLS,
        "CellSizes_XYZ[m]": [CELL] * 3, "GasSourceLocation_XYZ[m]": (0, 0, 0),
        "GasType": ["methane"],
    }  # fmt: skip
    header = "".join(f"{label} {' '.join(map(str, values))}\n" for label, values in lines.items())
    return f"{header}Cell_x\t Cell_y\t Cell_z\t Gas_conc[{unit}]\t Wind_u\n{body}".encode()


def _records(filaments, number):
    rows = enumerate(filaments)
    return b"".join(struct.pack(f"<i4{number}", n, x, y, z, 100 * s) for n, (x, y, z, s) in rows)


def envelope(payload, size=None, method=1):
    body = zlib.compress(payload) if method == 1 else payload
    return (
        b"GADEN_RESULT\0"
        + struct.pack("<BQ", method, len(payload) if size is None else size)
        + body
    )


def occupancy(states=None):
    states = np.zeros(SHAPE, int) if states is None else states
    lines = {
        "env_min(m)": LOW,
        "env_max(m)": HIGH,
        "num_cells": states.shape[::-1],
        "cell_size(m)": [CELL],
    }
    header = "".join(f"#{label} {' '.join(map(str, values))}\n" for label, values in lines.items())
    layers = ("".join(" ".join(map(str, row)) + " \n" for row in layer.T) for layer in states)
    return header + "".join(f"{layer};\n" for layer in layers)


def write_logs(folder, logs=([PUFF],), gas=1, states=None, wind=(1, 0, 0), interval_s=0.95):
    """Writes a version 3 simulation from a list of filaments for each log. Logs are 1 s apart."""
    (folder / "result").mkdir(parents=True)
    (folder / "wind").mkdir()
    (folder / "OccupancyGrid3D.csv").write_text(occupancy(states))
    (folder / "sim.yaml").write_text(f"deltaTime: 0.125\nsaveDeltaTime: {interval_s}\n")
    speeds = np.broadcast_to(np.array(wind, "<f4"), (*SHAPE, 3))
    (folder / "wind" / "wind_iteration_0").write_bytes(struct.pack("<2i", 3, 0) + speeds.tobytes())
    for number, filaments in enumerate(logs):
        (folder / "result" / f"iteration_{number}").write_bytes(envelope(version_3(filaments, gas)))
    return folder


def puff_column_ppm_m(miss_m, sigma_m=PUFF[3], cut_off=3):
    """Returns the integral of `PUFF` along a line that passes `miss_m` from its centre."""
    miss = np.asarray(miss_m) / sigma_m
    share = np.vectorize(math.erf)(np.sqrt(np.maximum(cut_off**2 - miss**2, 0) / 2))
    peak_ppm = PEAK_PPM * (PUFF[3] / sigma_m) ** 3
    return peak_ppm * sigma_m * math.sqrt(2 * math.pi) * np.exp(-(miss**2) / 2) * share
