"""Light passing through gas, by the laws of Beer–Lambert and of Planck."""

import numpy as np

_FIRST_RADIATION = 1.191042972e8  # 2hc², in W·µm⁴ / (m²·sr)
_SECOND_RADIATION = 14387.76877  # hc/k, in µm·K


def optical_depth_per_ppm_m(molar_coefficient: float, air_mol_cm3: float) -> float:
    """Converts a molar absorption coefficient in L/(mol·cm), to the base e, to 1/(ppm·m)."""
    mol_per_litre_per_ppm, cm_per_m = air_mol_cm3 * 1e-3, 100
    return molar_coefficient * mol_per_litre_per_ppm * cm_per_m


def black_body(temperature_k: np.ndarray | float, wavelength_um: float) -> np.ndarray:
    """Returns a black body's spectral radiance in W/(m²·sr·µm)."""
    exponent = np.minimum(_SECOND_RADIATION / (wavelength_um * np.asarray(temperature_k)), 700)
    return np.asarray(_FIRST_RADIATION / wavelength_um**5 / np.expm1(exponent))
