"""An altimeter as a plug-in. After `pip install` of this folder, rigs take `[[rig.altimeter]]`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import sensorscape as ss


@dataclass(frozen=True, kw_only=True)
class AltimeterSettings(ss.SensorSettings):
    """An altimeter, which reports its height in the scene."""

    bias_m: float = ss.setting("Bias", ss.Number(-100, 100, "m"), "Added to every reading", 0.0)
    noise_m: float = ss.setting(
        "Noise", ss.Number(0, 100, "m"), "The standard deviation of a reading", 0.0
    )


@ss.register_sensor
class Altimeter(ss.ReadingSensor[AltimeterSettings]):
    kind = "altimeter"
    settings_type = AltimeterSettings
    highlighted = ("height_m",)  # the report maps this column along the track

    def values(self, index: int) -> dict[str, float]:
        heights_m = [float(pose[2, 3]) for _time_s, pose in self.moments(index)]
        true_m = sum(heights_m) / len(heights_m)
        (error_m,) = self.noise(index, self.settings.noise_m)
        return {"height_m": true_m + self.settings.bias_m + error_m, "true_height_m": true_m}

    @classmethod
    def ros_messages(cls, sample: ss.Reading, facts: Mapping[str, Any]) -> Iterator[ss.RosMessage]:
        yield ss.RosMessage("height_m", "std_msgs/Float64", {"data": sample.height_m})
        point = {"z": sample.height_m}
        yield ss.RosMessage("point", "geometry_msgs/PointStamped", {"point": point})
