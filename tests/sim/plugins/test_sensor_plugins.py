"""Users' sensors in one process: recorded, read back, reported and exported like our own."""

import json
from dataclasses import dataclass

import numpy as np
import pytest

import sensorscape as ss
from sensorscape.sim.exports.registry import EXPORTERS
from sensorscape.sim.sensors.registry import RESERVED_KINDS, SENSOR_TYPES
from sensorscape.sim.settings import declared

from support import plugins
from support.bags import messages_in
from support.plugins import Sonar, Spectrometer, Thermal, registered
from support.worlds import StillWorld, simulate, wall


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A recording whose plug-ins are no longer registered."""
    folder = tmp_path_factory.mktemp("plugins") / "recording"
    with registered(Sonar, Thermal, Spectrometer):
        sensors = {
            "sonar": [plugins.SonarSettings(name="sonar", beams=3)],
            "thermal": [plugins.ThermalSettings(name="heat")],
            "spectrometer": [plugins.SpectrometerSettings(name="bands")],
        }
        world = StillWorld(wall(10, instance=4))
        ss.record(simulate(world, duration_s=0.2, waypoints_m=[(2, 0, 0)], **sensors), folder)
    return folder


def test_a_recording_opens_without_its_plugins_and_keeps_the_types_of_sample(folder):
    assert "sonar" not in SENSOR_TYPES
    recording = ss.open_recording(folder)
    sweep, frame, other = (recording[f"rig/{name}"][1] for name in ("sonar", "heat", "bands"))
    assert (type(sweep), type(frame), type(other)) == (ss.Sweep, ss.Frame, ss.Sample)
    assert sweep.xyz_world()[:, 0] == pytest.approx([10] * 3) and set(sweep.instance) == {4}
    assert sweep.bearing == pytest.approx([-0.5, 0, 0.5])
    assert frame.size_px == (4, 3) and frame.kelvin[0, 0] == 291
    assert other.counts.tolist() == [[1, 2, 3], [4, 5, 6]] and other.time_s == 0.1


def test_the_report_shows_every_plugin(folder):
    page = (folder / "report.html").read_text("utf-8")
    for text in ("rig/sonar", "rig/heat", "rig/bands", "Counts by band"):
        assert text in page


def test_each_type_of_sample_goes_into_a_bag_without_its_plugin(folder, tmp_path):
    ss.export(folder, "rosbag2", tmp_path / "bag")
    topics = messages_in(tmp_path / "bag")
    cloud = topics["/rig/sonar/points"][0]
    assert cloud.width == 3 and "bearing" in [field.name for field in cloud.fields]
    assert topics["/rig/heat/kelvin"][1].data.view("<f4")[0] == 291
    assert topics["/rig/bands/counts"][1].data.tolist() == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize("to", ["laz", "kitti"])
def test_a_plugins_sweeps_export_as_a_lidars_do(folder, tmp_path, to):
    assert ss.export(folder, to, tmp_path / "out", ["rig/sonar"]) == 2


def test_a_scenario_takes_a_kind_only_while_it_is_registered(tmp_path):
    path = tmp_path / "scenario.toml"
    path.write_text('[[rig]]\nname = "boat"\n[[rig.sonar]]\nname = "fan"\nbeams = 9')
    with registered(Sonar):
        assert ss.load_scenario(path).rig[0].sonar[0].beams == 9
    with pytest.raises(ss.InputError, match="sonar"):
        ss.load_scenario(path)


@dataclass(frozen=True, kw_only=True)
class Plain(ss.SensorSettings):
    """Has only the usual settings."""


class Undecorated(ss.SensorSettings):
    gain: float = ss.setting("Gain", ss.Number(0, 1), "The gain", 0.5)


@dataclass(frozen=True, kw_only=True)
class Undeclared(ss.SensorSettings):
    gain: float = 0.5


def sensor_class(**changes):
    members = {"kind": "probe", "settings_type": Plain, "values": lambda self, index: {"x": 1.0}}
    members = {key: value for key, value in (members | changes).items() if value is not None}
    return type("Probe", (ss.ReadingSensor,), members | {"__module__": __name__})


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"values": None}, "lacks the method values"),
        ({"kind": None}, "must set kind"),
        ({"kind": "lidar"}, "is taken"),
        ({"kind": "name"}, "Sensorscape needs"),
        ({"kind": "My Probe"}, "small letters"),
        ({"settings_type": dict}, "subclass of SensorSettings"),
        ({"settings_type": ss.ImuSettings}, "shares ImuSettings"),
        ({"settings_type": Undecorated}, "put @dataclass"),
        ({"settings_type": Undeclared}, "declare gain"),
    ],
)
def test_a_wrong_declaration_is_refused_with_its_cause(changes, cause):
    with pytest.raises(ss.PluginError, match=cause):
        ss.register_sensor(sensor_class(**changes))
    assert "probe" not in SENSOR_TYPES


def test_no_kind_can_hide_a_key_of_a_rig():
    keys = {entry.key for entry in declared(ss.RigSettings)}
    assert keys - set(SENSOR_TYPES) <= set(RESERVED_KINDS)


def test_a_bug_in_a_plugin_is_reported_with_its_file_and_line():
    with registered(sensor_class(values=lambda self, index: {"x": 1 / index})):
        sensor = simulate(StillWorld(), probe=[Plain(name="p")])["rig/p"]
        assert sensor.sample(2).x == 0.5
        with pytest.raises(ss.PluginError, match=r"test_sensor_plugins\.py, line \d+.*ZeroDiv"):
            sensor.sample(0)


def test_a_plugin_exporter_gets_the_streams_that_it_holds(folder, tmp_path):
    class Counts(ss.Exporter):
        name = "counts"
        sample_types = (ss.Sweep,)

        def write(self, job):
            counts = [len(job.read(s, n).range) for s in job.streams for n in range(len(s))]
            job.out.write_text(json.dumps(counts))

    ss.register_exporter(Counts)
    try:
        assert ss.export(folder, "counts", tmp_path / "counts.json") == 2
    finally:
        EXPORTERS.remove("counts")
    assert np.array_equal(json.loads((tmp_path / "counts.json").read_text()), [3, 3])


def test_directions_that_are_not_of_length_one_are_refused():
    def values(self, index):
        return {"x": float(self.trace(0, [(index, 0, 0)], 9)[0].range_m[0])}

    with registered(sensor_class(values=values)):
        sensor = simulate(StillWorld(wall(5)), probe=[Plain(name="p")])["rig/p"]
        assert sensor.sample(1).x == pytest.approx(5)
        with pytest.raises(ss.PluginError, match="not of length 1"):
            sensor.sample(2)
