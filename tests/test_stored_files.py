"""What each release has written opens whole. Never edit those files: add a folder for a release.

Their scene was saved and recorded by Blender 4.5.
"""

import numpy as np
import pytest

import sensorscape as ss

from support import ROOT

pytestmark = pytest.mark.filterwarnings("ignore:.*has no CRS")


@pytest.fixture(params=sorted((ROOT / "tests" / "stored").iterdir()), ids=lambda path: path.name)
def stored(request):
    return request.param


def test_a_recording_is_whole_and_exports(stored, tmp_path):
    recording = ss.open_recording(stored / "recording")
    assert ss.verify(stored / "recording") and recording["cart/eye"][0].color.shape == (12, 16, 3)
    assert recording.trajectory("cart").matrices[0, :2, 3] == pytest.approx((-5, 0))
    assert ss.export(recording, "rosbag2", tmp_path / "bag") == sum(map(len, recording.values()))


def test_a_space_history_answers_as_it_did(stored):
    history = ss.load_space_history(stored / "room.npz")
    assert [(t, then.is_legal((3, 1))) for t, then in history] == [(0, True), (1, True), (2, False)]
    assert not history.start.is_legal((5, 3))


@pytest.mark.parametrize("source", ["scenario.toml", "site.blend"])
def test_a_scene_records_what_it_did(scene, stored, source):
    (ss.open_blend if source.endswith(".blend") else ss.build_scene)(stored / source)
    recording = ss.open_recording(stored / "recording")
    with ss.open_simulation(backend="embree") as simulation:
        assert set(simulation.sensors) == set(recording)
        for path, stream in recording.items():
            then, now = stream[len(stream) - 1], simulation[path].sample(len(stream) - 1)
            for name in then.keys():  # noqa: SIM118
                np.testing.assert_allclose(now[name], then[name], atol=1e-4, err_msg=name)
