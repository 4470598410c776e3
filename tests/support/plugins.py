"""Sensors as users write them, one for each type of sample. Tests register them for a while."""

from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

import sensorscape as ss

# The design's altimeter, as the text of a module or a script.
ALTIMETER = '''
from dataclasses import dataclass

import sensorscape as ss


@dataclass(frozen=True, kw_only=True)
class AltimeterSettings(ss.SensorSettings):
    """The sensor's height in the scene."""

    bias_m: float = ss.setting("Bias", ss.Number(-100, 100, "m"), "Added to every reading", 0.0)


@ss.register_sensor
class Altimeter(ss.ReadingSensor[AltimeterSettings]):
    kind = "altimeter"
    settings_type = AltimeterSettings

    def values(self, index: int) -> dict[str, float]:
        _time_s, world_from_sensor = self.moments(index)[0]
        return {"height_m": float(world_from_sensor[2, 3]) + self.settings.bias_m}
'''
ALTIMETER_SCENARIO = """
duration_s = 1

[[rig]]
name = "drone"
waypoints_m = [[0, 0, 7], [50, 0, 7]]

[[rig.altimeter]]
name = "height"
bias_m = 0.5
"""


@dataclass(frozen=True, kw_only=True)
class SonarSettings(ss.SensorSettings):
    """A fan of rays."""

    beams: int = ss.setting("Beams", ss.Integer(1, 99), "The number of rays", 5)


class Sonar(ss.Sensor[SonarSettings, ss.Sweep]):
    kind = "sonar"
    settings_type = SonarSettings

    def measure(self, index):
        angles = np.linspace(-0.5, 0.5, self.settings.beams)
        directions = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
        hits, _ = self.trace(self.time_s(index), directions, 100)
        found = np.isfinite(hits.range_m)
        xyz = directions[found] * hits.range_m[found, None]
        return ss.Sweep({"xyz": xyz, "instance": hits.instance[found], "bearing": angles[found]})


@dataclass(frozen=True, kw_only=True)
class ThermalSettings(ss.SensorSettings):
    """A tiny thermal camera."""


class Thermal(ss.Sensor[ThermalSettings, ss.Frame]):
    kind = "thermal"
    settings_type = ThermalSettings

    def measure(self, index):
        kelvin = np.arange(12, dtype=np.float32).reshape(3, 4) + 290 + index
        return ss.Frame({"kelvin": kelvin, "K": [[4, 0, 1.5], [0, 4, 1], [0, 0, 1]]})


@dataclass(frozen=True, kw_only=True)
class SpectrometerSettings(ss.SensorSettings):
    """A spectrum, which is neither a sweep, a frame nor a reading."""


class Spectrometer(ss.Sensor[SpectrometerSettings, ss.Sample]):
    kind = "spectrometer"
    settings_type = SpectrometerSettings

    def measure(self, index):
        return ss.Sample({"counts": np.arange(6).reshape(2, 3) + index})

    def report_pictures(self, sample):
        return {"Counts by band": sample.counts}


@contextmanager
def registered(*sensor_types):
    try:
        for sensor_type in sensor_types:
            ss.register_sensor(sensor_type)
        yield
    finally:
        for sensor_type in sensor_types:
            ss.unregister_sensor(sensor_type)
