"""The lidars that are known by name. docs/lidars.md says which figures are assumed."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .patterns import ANTICLOCKWISE, FixedColumns, FixedRate, Pattern, Rosette, TurnAndTilt


@dataclass(frozen=True, kw_only=True)
class LidarModel:
    """A lidar's scan pattern and figures. Settings of the same names override the figures."""

    pattern: Pattern
    rate_hz: float = 10.0
    min_range_m: float = 0.4
    max_range_m: float = 100.0
    dark_range_m: float | None = None
    range_noise_m: float = 0.02
    range_step_m: float = 0.001
    divergence_mrad: tuple[float, float] = (3.0, 3.0)
    wavelength_nm: float = 905.0


def grid(
    columns: int, beams: int, sector_deg: float, elevation_deg: tuple[float, float]
) -> Pattern:
    """Returns a regular grid that turns anticlockwise from its right edge, as in Chrono."""
    spread = np.linspace(*elevation_deg, beams) if beams > 1 else [np.mean(elevation_deg)]
    return FixedColumns(
        elevations_deg=tuple(spread), columns=columns, sector_deg=sector_deg,
        start_deg=-sector_deg / 2, sense=ANTICLOCKWISE,
    )  # fmt: skip


def _velodyne(
    elevations_deg: tuple[float, ...], cycle_us: float, delays_us: np.ndarray, **extras: Any
) -> LidarModel:
    timing: dict[str, Any] = {"cycle_s": cycle_us * 1e-6, "delays_s": tuple(delays_us * 1e-6)}
    pattern = FixedRate(elevations_deg=elevations_deg, **timing, **extras)
    return LidarModel(pattern=pattern, range_step_m=0.002, divergence_mrad=(3.0, 1.2))


def _ouster(
    family: str, counts: tuple[int, ...], top_deg: float, stagger_deg: float, **figures: Any
) -> dict[str, LidarModel]:
    def model(beams: int) -> LidarModel:
        # Units with fewer beams leave out the staggered ones.
        stagger = np.linspace(-stagger_deg, stagger_deg, 4)[:: max(counts) // beams]
        pattern = FixedColumns(
            elevations_deg=tuple(np.linspace(top_deg, -top_deg, beams)),
            azimuths_deg=tuple(np.resize(stagger, beams)),
            columns=1024,
            start_deg=180,
        )
        usual = {"min_range_m": 0.5, "range_noise_m": 0.015, "divergence_mrad": (3.1, 3.1)}
        usual["wavelength_nm"] = 865.0
        return LidarModel(pattern=pattern, **(usual | figures))  # type: ignore[arg-type]

    return {f"{family}_{beams}": model(beams) for beams in counts}


_VLP16 = tuple(angle for low in range(-15, 0, 2) for angle in (low, low + 16))
_HDL32E = tuple(round(4 / 3 * (step + upper), 2) for step in range(-23, -7) for upper in (0, 16))
_VLP32C = (
    -25, -1, -1.667, -15.639, -11.31, 0, -0.667, -8.843, -7.254, 0.333, -0.333, -6.148, -5.333,
    1.333, 0.667, -4, -4.667, 1.667, 1, -3.667, -3.333, 3.333, 2.333, -2.667, -3, 7, 4.667, -2.333,
    -2, 15, 10.333, -1.333,
)  # fmt: skip
_VLP32C_AZIMUTHS = (
    -1.4, 4.2, -1.4, 1.4, -1.4, 1.4, -4.2, 1.4, -1.4, 4.2, -1.4, 1.4, -4.2, 1.4, -4.2, 1.4,
    -1.4, 4.2, -1.4, 4.2, -4.2, 1.4, -1.4, 1.4, -1.4, 1.4, -1.4, 4.2, -4.2, 1.4, -1.4, 1.4,
)  # fmt: skip
_HDL64E = (
    -7.16, -6.82, 0.32, 0.66, -6.48, -6.14, -8.52, -8.18, -5.8, -5.46, -7.84, -7.5, -3.08, -2.74,
    -5.12, -4.78, -2.4, -2.06, -4.44, -4.1, -1.72, -1.38, -3.76, -3.42, 1, 1.34, -1.04, -0.7, 1.68,
    2.02, -0.36, -0.02, -22.74, -22.23, -11.51, -11, -21.71, -21.2, -24.71, -24.28, -20.69, -20.18,
    -23.76, -23.25, -16.62, -16.11, -19.67, -19.16, -15.6, -15.09, -18.56, -18.14, -14.58, -14.07,
    -17.63, -17.12, -10.49, -9.98, -13.56, -13.05, -9.46, -8.95, -12.54, -12.03,
)  # fmt: skip

MODELS: dict[str, LidarModel] = {
    "vlp16": replace(_velodyne(_VLP16, 55.296, 2.304 * np.arange(16)), range_noise_m=0.03),
    "hdl32e": _velodyne(_HDL32E, 46.08, 1.152 * np.arange(32)),
    "vlp32c": replace(
        _velodyne(_VLP32C, 55.296, 2.304 * (np.arange(32) // 2), azimuths_deg=_VLP32C_AZIMUTHS),
        max_range_m=200, range_noise_m=0.03, range_step_m=0.004,
    ),
    "hdl64e": replace(
        _velodyne(_HDL64E, 48, 1.5 * (np.arange(64) % 32)),
        min_range_m=0.9, max_range_m=120, dark_range_m=50, divergence_mrad=(3.4, 3.4),
    ),
    **_ouster("os0", (32, 64, 128), 45, 11, max_range_m=75, dark_range_m=35),
    **_ouster("os1", (32, 64, 128), 21.2, 4.2, max_range_m=170, dark_range_m=90),
    **_ouster("os2", (32, 64, 128), 11.25, 2.1, max_range_m=200),
    **_ouster(
        "os1_gen1", (16, 64), 16.6, 3.2, min_range_m=0.8, max_range_m=120, dark_range_m=40,
        range_noise_m=0.03, divergence_mrad=(2.3, 2.3),
    ),
    "xt32": LidarModel(
        pattern=FixedRate(
            elevations_deg=tuple(range(15, -17, -1)), start_deg=90, cycle_s=50e-6,
            delays_s=tuple((6 + 1.512 * np.arange(32)) * 1e-6),
        ),
        min_range_m=0.05, max_range_m=120, range_step_m=0.004,
    ),
    "mid360": LidarModel(
        pattern=TurnAndTilt(
            pulse_hz=50_000, lines_deg=(0, 1, 2, 3), elevation_deg=(-7, 49),
            turn_hz=181.37, tilt_hz=9.871,
        ),
        min_range_m=0.1, max_range_m=70, dark_range_m=40,
    ),
    "avia": LidarModel(
        pattern=Rosette(
            pulse_hz=40_000, lines_deg=tuple(np.linspace(-3.4, 3.4, 6)),
            prisms=((17.04, -131.5463), (16.43, 40.8032), (1.73, 213.1611)),
        ),
        min_range_m=1, max_range_m=320, dark_range_m=190, divergence_mrad=(0.52, 4.9),
    ),
    "utm30lx": LidarModel(
        pattern=grid(1081, 1, 270, (0, 0)), rate_hz=40, min_range_m=0.1, max_range_m=30,
        range_noise_m=0.01,
    ),
    "grid": LidarModel(pattern=grid(1024, 32, 360, (-15, 15)), min_range_m=0.1),
}  # fmt: skip
