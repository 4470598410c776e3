"""The contents of one gas log file."""

from dataclasses import dataclass

import numpy as np

from .grid import Grid


@dataclass(frozen=True, eq=False, kw_only=True)
class GasFrame:
    """The contents of one gas log file. Either `filaments` or `cells_ppm` is set.

    Attributes:
        generation: GADEN's log format, such as "text 2017", "text 2019", "1", "2.6" or "3.0".
        grid: The simulation's cells.
        gas: The name of the gas.
        source_m: The position of the source.
        air_mol_cm3: The molar density of the air.
        filament_mol: The amount of gas in one filament.
        filaments: (N, 4) rows of x, y, z and sigma, all in metres.
        cells_ppm: The concentration in each cell, indexed [z, y, x].
        wind_index: The number of the wind file. It is -1 in still air, and None in text logs.
        wind_m_s: The wind in each cell, if the log holds it itself, as text logs do.

    Raises:
        ValueError: A number is out of range or not finite.
    """

    generation: str
    grid: Grid
    gas: str
    source_m: tuple[float, ...]
    air_mol_cm3: float
    filament_mol: float = 0.0
    filaments: np.ndarray | None = None
    cells_ppm: np.ndarray | None = None
    wind_index: int | None = None
    wind_m_s: np.ndarray | None = None

    def __post_init__(self) -> None:
        if not (1e-12 < self.air_mol_cm3 < 1 and 0 <= self.filament_mol < 1e12):
            raise ValueError("its amounts of gas and air are out of range")
        if not np.isfinite(self.source_m).all():
            raise ValueError("its source's position is not finite")
        for name in ("filaments", "cells_ppm", "wind_m_s"):
            values = getattr(self, name)
            if values is not None and not (np.abs(values) < 1e30).all():
                raise ValueError(f"its {name.split('_')[0]} hold values that are NaN or too large")
        if self.filaments is not None and not (self.filaments[:, 3] > 1e-9).all():
            raise ValueError("one of its filaments has no width")

    @property
    def filament_ppm_m3(self) -> float:
        """One filament's concentration, integrated over space."""
        return self.filament_mol / self.air_mol_cm3
