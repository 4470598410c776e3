"""Finding logs, their times, and their place in a scene."""

import zlib

import numpy as np
import pytest

from sensorscape import GasSettings, InputError, SensorscapeWarning, open_gas_logs
from sensorscape.sim.gas.plumes import open_plumes
from sensorscape.sim.geometry.poses import pose

from support import gas
from support.gas import PEAK_PPM, PUFF, write_logs
from support.worlds import StillWorld, simulate

LAUNCH = """<launch><arg name="save" default="0.25"/><node name="filament_simulator">
<param name="time_step" value="0.1"/><param name="{}" value="$(arg save)"/>
<param name="results_min_time" value="{}"/></node></launch>"""
PARAMETERS = """gaden_filament_simulator:
  ros__parameters:
    time_step: 0.1
    results_time_step: $(var save)
    results_min_time: 2.0
"""


@pytest.mark.parametrize(
    ("files", "times_s"),
    [
        ({"launch/a.launch": LAUNCH.format("results_time_step", 0)}, [0, 0.25, 0.5, 0.75]),
        ({"launch/a.launch": LAUNCH.format("results_time_step", 0.35)}, [0.35, 0.45, 0.55, 0.75]),
        ({"launch/a.launch": LAUNCH.format("restuls_time_step", 0)}, [0, 1, 2, 3]),
        (
            {"params/gaden_params.yaml": PARAMETERS, "simulations/sim1.yaml": "save: 0.25\n"},
            [2, 2.3, 2.6, 2.9],
        ),
    ],
    ids=["ros 1", "catching up", "misspelt", "ros 2"],
)
def test_old_logs_take_their_times_from_ros_files(tmp_path, files, times_s):
    logs = {f"gas_simulations/sim1/iteration_{n}": zlib.compress(gas.version_1()) for n in range(4)}
    for name, content in (logs | {name: text.encode() for name, text in files.items()}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
    assert open_gas_logs(tmp_path)[0].times_s == pytest.approx(times_s)


def test_without_settings_the_interval_is_stated_or_given(tmp_path):
    (write_logs(tmp_path, [[]] * 3) / "sim.yaml").unlink()
    with pytest.warns(SensorscapeWarning, match=r"one every 0.5 s is assumed.*give the interval"):
        assert open_gas_logs(tmp_path)[0].clock.source == "assumed"
    assert open_gas_logs(tmp_path, interval_s=2)[0].times_s.tolist() == [0, 2, 4]


@pytest.mark.parametrize(
    "place", ["", "sim", "sim/sim.yaml", "sim/result", "sim/result/iteration_0"]
)
def test_any_place_leads_to_logs_walls_wind_and_times(tmp_path, place):
    write_logs(tmp_path / "sim")
    (log,) = open_gas_logs(tmp_path / place)
    assert log.run.occupancy and log.has_wind and log.clock.source == "sim.yaml"


def test_alternatives_are_listed_and_an_empty_folder_is_explained(tmp_path):
    with pytest.raises(InputError, match="holds no GADEN logs"):
        open_gas_logs(tmp_path)
    for name in "ab":
        write_logs(tmp_path / name)
    with pytest.raises(InputError, match=r"2 simulations. Choose one of: a/result, b/result"):
        open_gas_logs(tmp_path)


@pytest.mark.parametrize(
    ("options", "played"),
    [
        ({}, [0, 1, 2, 3, 3, 3, 3]),
        ({"start_s": -2}, [None, None, 0, 1, 2, 3, 3]),
        ({"loop": True, "start_s": 1}, [1, 2, 3, 0, 1, 2, 3]),
        ({"loop": True, "loop_iterations": (1, 2)}, [0, 1, 2, 1, 2, 1, 2]),
    ],
)
def test_logs_are_held_started_and_looped(tmp_path, options, played):
    (plume,) = open_plumes(GasSettings(logs=write_logs(tmp_path, [[]] * 4), **options))
    for lag_s in (0, 0.99):
        assert [plume.iteration_at(second + lag_s) for second in range(7)] == played


def test_sources_add_up_by_gas_in_the_place_of_their_object(tmp_path):
    world = StillWorld()
    world.gas_matrix = pose((100, 0, 5), (0, 0, 90))
    gases = [
        GasSettings(name=name, logs=write_logs(tmp_path / name, [[], [(1, 0, 0, PUFF[3])]], number))
        for name, number in {"a": 1, "b": 1, "c": 0}.items()
    ]
    air = simulate(world, gas=gases).atmosphere
    assert air.ppm([100, 1, 5], 0.5) == {"ethanol": 0, "methane": 0}
    assert air.ppm([100, 1, 5], 1.0) == {
        "ethanol": pytest.approx(PEAK_PPM),
        "methane": pytest.approx(2 * PEAK_PPM),
    }
    np.testing.assert_allclose(
        air.wind_m_s([[100, 1, 5], [0, 0, 0]], 0), [[0, 1, 0], [0, 0, 0]], atol=1e-9
    )


def test_of_overlapping_winds_the_first_that_blows_counts(tmp_path):
    winds = {"a": (0, 0, 0), "b": (2, 0, 0), "c": (0, 3, 0)}
    gases = [GasSettings(name=n, logs=write_logs(tmp_path / n, wind=w)) for n, w in winds.items()]
    with pytest.warns(SensorscapeWarning, match="'c' has another wind"):
        found = simulate(StillWorld(), gas=gases).atmosphere.wind_m_s([0, 0, 0], 0)
    assert found.tolist() == [[2, 0, 0]]
