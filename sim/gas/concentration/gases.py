"""The gases that GADEN knows, and air as an ideal gas."""

import re

# Each gas's density relative to air, in the order of GADEN's gas numbers.
SPECIFIC_GRAVITY = {
    "ethanol": 1.0378, "methane": 0.5537, "hydrogen": 0.0696, "propanol": 1.23, "chlorine": 2.48,
    "fluorine": 1.31, "acetone": 1.4529, "neon": 0.7, "helium": 0.138, "biogas": 0.8,
    "butane": 2.0061, "carbon_dioxide": 1.52, "carbon_monoxide": 0.967, "smoke": 0.89,
}  # fmt: skip
GASES = tuple(SPECIFIC_GRAVITY)
UNKNOWN = "unknown"

_GAS_CONSTANT = 82.057338  # cm³·atm / (mol·K)


def air_mol_cm3(temperature_k: float = 298.0, pressure_atm: float = 1.0) -> float:
    return pressure_atm / (_GAS_CONSTANT * temperature_k)


def gas_of_number(number: int) -> str:
    return GASES[number] if 0 <= number < len(GASES) else UNKNOWN


def gas_of_label(label: str) -> str:
    """Returns a gas's name from any of GADEN's spellings of it."""
    letters = re.sub("[^a-z]", "", label.lower()).replace("flurorine", "fluorine")
    return next((gas for gas in GASES if gas.replace("_", "") == letters), UNKNOWN)
