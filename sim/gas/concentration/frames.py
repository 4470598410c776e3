"""What one log file holds."""

from dataclasses import dataclass

import numpy as np

from .grid import Grid


@dataclass(frozen=True, eq=False, kw_only=True)
class GasFrame:
    """Either `filaments` or `cells_ppm` is set. Raises `ValueError` for unusable numbers."""

    generation: str  # "text 2017", "text 2019", "1", "2.4", "2.6", "3.0", ...
    grid: Grid
    gas: str
    source_m: tuple[float, ...]
    air_mol_cm3: float
    filament_mol: float = 0.0
    filaments: np.ndarray | None = None  # (N, 4): x, y, z and sigma, all in metres
    cells_ppm: np.ndarray | None = None
    wind_index: int | None = None  # of its wind file; -1 in still air; None in text logs
    wind_m_s: np.ndarray | None = None  # what a text log holds itself

    def __post_init__(self) -> None:
        if not (1e-12 < self.air_mol_cm3 < 1 and 0 <= self.filament_mol < 1e12):
            raise ValueError("its amounts of gas and air are no usable numbers")
        if not np.isfinite(self.source_m).all():
            raise ValueError("its source's place is not a number")
        for name in ("filaments", "cells_ppm", "wind_m_s"):
            values = getattr(self, name)
            if values is not None and not (np.abs(values) < 1e30).all():
                raise ValueError(f"its {name.split('_')[0]} hold values that are no numbers")
        if self.filaments is not None and not (self.filaments[:, 3] > 1e-9).all():
            raise ValueError("one of its filaments has no width")

    @property
    def filament_ppm_m3(self) -> float:
        """A whole filament's concentration, integrated over space."""
        return self.filament_mol / self.air_mol_cm3
