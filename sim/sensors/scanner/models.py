"""The survey scanners that are known by name. docs/scanners.md says which figures are assumed."""

from dataclasses import dataclass

PATTERNS = ("oscillating", "polygon", "conical", "tripod")
METRES_PER_NS = 0.299792458 / 2  # of range, as the light goes there and back
FWHM_PER_SIGMA = 2.354820045


@dataclass(frozen=True, kw_only=True)
class ScannerModel:
    """A scanner's figures. Settings of the same names override them."""

    pattern: str
    pulse_rate_hz: float
    scan_rate_hz: float
    field_of_view_deg: float
    beam_divergence_mrad: float
    pulse_ns: float
    wavelength_nm: float
    range_noise_m: float
    max_range_m: float
    dark_range_m: float
    dead_zone_m: float
    min_range_m: float = 1.5
    head_turn_deg_s: float = 6.0

    @property
    def lines_per_cycle(self) -> int:
        """An oscillating mirror goes there and back, and a cone has a front and a back arc."""
        return 2 if self.pattern in ("oscillating", "conical") else 1

    @property
    def pulse_sigma_m(self) -> float:
        """The standard deviation in range of the echo from a wall that faces the scanner."""
        return self.pulse_ns * METRES_PER_NS / FWHM_PER_SIGMA


MODELS = {
    "lms_q780": ScannerModel(
        pattern="polygon", pulse_rate_hz=266_000, scan_rate_hz=150, field_of_view_deg=60,
        beam_divergence_mrad=0.25, pulse_ns=4, wavelength_nm=1064, range_noise_m=0.02,
        max_range_m=5800, dark_range_m=2900, dead_zone_m=0.6,
    ),
    "als50": ScannerModel(
        pattern="oscillating", pulse_rate_hz=100_000, scan_rate_hz=50, field_of_view_deg=40,
        beam_divergence_mrad=0.22, pulse_ns=10, wavelength_nm=1064, range_noise_m=0.05,
        max_range_m=6000, dark_range_m=4000, dead_zone_m=2.8,
    ),
    "galaxy": ScannerModel(
        pattern="oscillating", pulse_rate_hz=300_000, scan_rate_hz=80, field_of_view_deg=50,
        beam_divergence_mrad=0.354, pulse_ns=8, wavelength_nm=1064, range_noise_m=0.03,
        max_range_m=4700, dark_range_m=3300, dead_zone_m=0.7,
    ),
    "vq880g": ScannerModel(
        pattern="conical", pulse_rate_hz=200_000, scan_rate_hz=80, field_of_view_deg=40,
        beam_divergence_mrad=0.7, pulse_ns=2, wavelength_nm=532, range_noise_m=0.025,
        max_range_m=2500, dark_range_m=1800, dead_zone_m=0.3,
    ),
    "vux1uav": ScannerModel(
        pattern="polygon", pulse_rate_hz=500_000, scan_rate_hz=200, field_of_view_deg=330,
        beam_divergence_mrad=0.5, pulse_ns=4, wavelength_nm=1550, range_noise_m=0.01,
        max_range_m=920, dark_range_m=390, dead_zone_m=0.6,
    ),
    "zenmuse_l2": ScannerModel(
        pattern="oscillating", pulse_rate_hz=240_000, scan_rate_hz=50, field_of_view_deg=70,
        beam_divergence_mrad=2.7, pulse_ns=4, wavelength_nm=905, range_noise_m=0.02,
        max_range_m=450, dark_range_m=250, dead_zone_m=1.0,
    ),
    "vz400": ScannerModel(
        pattern="tripod", pulse_rate_hz=122_000, scan_rate_hz=100, field_of_view_deg=100,
        beam_divergence_mrad=0.3, pulse_ns=5, wavelength_nm=1550, range_noise_m=0.005,
        max_range_m=600, dark_range_m=200, dead_zone_m=0.8,
    ),
}  # fmt: skip
