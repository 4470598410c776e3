"""Warnings are errors in the tests, so each of these also shows that no repair has started."""

import numpy as np
import pytest

from sensorscape import CfdSettings, InputError, SensorscapeWarning
from sensorscape.sim.cfd.repairing import repair
from sensorscape.sim.cfd.soups import PlacedTriangles, Soup

from support.cfd import room

SOUP = Soup.of([PlacedTriangles(room()["room"], np.eye(4)[None, :3], ("room",))], False)
INDOORS = {"domain": "indoors", "seed_m": (1, 1, 1)}


@pytest.mark.parametrize(
    ("settings", "kind", "text"),
    [
        ({"mesh_cell_m": 1e-4, **INDOORS}, InputError, "mesh_cell_m: .* more than OpenFOAM"),
        ({"mesh_cell_m": 0.005, **INDOORS}, SensorscapeWarning, "102,400,000 cells"),
        ({"mesh_cell_m": 50, **INDOORS}, SensorscapeWarning, "smallest extent of 1.6 m"),
        ({"inlet_m_s": 200, **INDOORS}, SensorscapeWarning, "inlet_m_s: .* compressed"),
        ({"domain": "outdoors", "margin_m": 1e5}, InputError, "or lower margin_m"),
        ({"gap_m": 1e4}, InputError, "or lower gap_m"),
        ({"speck_m": 10}, InputError, "speck_m: nothing is left"),
        ({"tolerance_m": 10}, SensorscapeWarning, "tolerance_m: .* lose their shape"),
        ({"thickness_m": 5}, SensorscapeWarning, "thickness_m: .* lose their shape"),
    ],
)
def test_absurd_values_are_named_before_the_repair_starts(settings, kind, text):
    with pytest.raises(kind, match=text):
        repair(SOUP, CfdSettings(**settings), lambda *_: pytest.fail("The repair has started."))


def test_a_repair_reports_every_stage():
    calls = []
    repair(SOUP, CfdSettings(cell_m=0.2, **INDOORS), lambda *call: calls.append(call))
    stages, (total,) = [done for done, _ in calls], {total for _, total in calls}
    assert stages == sorted(stages) and set(stages) >= {*range(total - 2), total}
