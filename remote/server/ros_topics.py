"""A simulation's topics, named as in its exported bags."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...sim.exports import ros_messages as ros
from ...sim.exports.ros_names import WORLD, ros_name, ros_names, sensor_names, stereo_baseline_m
from ...sim.rigs.motions import fixed_mount
from ...sim.samples.types import Sample
from ...sim.sensors.base import Sensor
from ...sim.simulation.simulation import Simulation

INPUTS = {"cmd_vel": "geometry_msgs/msg/Twist", "set_pose": "geometry_msgs/msg/PoseStamped"}


class Topics:
    def __init__(self, simulation: Simulation, main_rig: str) -> None:
        self.simulation = simulation
        self.rigs = ros_names(simulation.rigs)
        self.frames = sensor_names(self.rigs, simulation.sensors)
        self.inputs = {
            f"/{name}/{own}": (rig, own) for rig, name in self.rigs.items() for own in INPUTS
        }
        self.main_rig = main_rig if main_rig in self.rigs else next(iter(simulation.rigs), "")
        if self.main_rig:
            self.inputs["/cmd_vel"] = self.main_rig, "cmd_vel"

    def mounts(self) -> Any:
        fixed = (own for own in self.simulation.sensors.values() if _mount(own) is not None)
        return ros.new("tf2_msgs/TFMessage", [self._placed(own, 0, _mount(own)) for own in fixed])

    def of_time(self, time_s: float) -> Iterator[ros.Message]:
        time_ns, times_s, moves = round(time_s * 1e9), np.array([time_s]), []
        yield "/clock", ros.new("rosgraph_msgs/Clock", ros.stamp(time_ns))
        poses = {rig: motion(times_s)[0] for rig, motion in self.simulation.rigs.items()}
        for rig, name in self.rigs.items():
            moves.append(ros.transform(ros.header(time_ns, WORLD), f"{name}/base_link", poses[rig]))
            yield f"/{name}/pose", ros.pose_stamped(ros.header(time_ns, WORLD), poses[rig])
        for sensor in (own for own in self.simulation.sensors.values() if _mount(own) is None):
            on_rig = np.linalg.inv(poses[_rig_of(sensor)]) @ sensor.motion(times_s)[0]
            moves.append(
                self._placed(sensor, time_ns, on_rig @ sensor.sample_type.sensor_from_frame)
            )
        yield "/tf", ros.new("tf2_msgs/TFMessage", moves)

    def of_sample(self, sensor: Sensor, sample: Sample) -> Iterator[ros.Message]:
        frame = self.frames[sensor.path]
        head = ros.header(round(sample.time_s * 1e9), frame)
        facts = {"kind": sensor.kind, **sensor.describe()}
        for topic, message in ros.sample_messages(head, sample, facts, self._baseline_m(sensor)):
            yield f"/{frame}/{ros_name(topic)}", message

    def listed(self) -> dict[str, str]:
        """With their types."""
        time_s = self.simulation.time_s
        messages = [("/tf_static", self.mounts()), *self.of_time(time_s)]
        for sensor in self.simulation.sensors.values():
            messages += self.of_sample(sensor, sensor.sample_at(time_s))
        inputs = {topic: INPUTS[kind] for topic, (_, kind) in self.inputs.items()}
        return {topic: message.__msgtype__ for topic, message in messages} | inputs

    def _placed(self, sensor: Sensor, time_ns: int, matrix: Any) -> Any:
        head = ros.header(time_ns, f"{self.rigs[_rig_of(sensor)]}/base_link")
        return ros.transform(head, self.frames[sensor.path], matrix)

    def _baseline_m(self, sensor: Sensor) -> float:
        if not sensor.lens:
            return 0
        others = [
            (_mount(other), other.lens.intrinsics)
            for other in self.simulation.sensors.values()
            if other.lens and _rig_of(other) == _rig_of(sensor)
        ]
        return stereo_baseline_m(_mount(sensor), sensor.lens.intrinsics, others)


def _rig_of(sensor: Sensor) -> str:
    return sensor.path.partition("/")[0]


def _mount(sensor: Sensor) -> np.ndarray | None:
    """None on a gimbal."""
    mount = fixed_mount(sensor.motion)
    return None if mount is None else mount @ sensor.sample_type.sensor_from_frame
