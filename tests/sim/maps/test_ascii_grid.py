import numpy as np
import pytest

from sensorscape import InputError, TerrainSettings
from sensorscape.sim.terrain.terrain import load_terrain

pytestmark = pytest.mark.filterwarnings("ignore:.*has no CRS")

GRID = """ncols 3
nrows 3
xllcorner 0
yllcorner 0
cellsize 2.5
NODATA_value -9999
1.5 2.5 3.5
4.5 -9999 6.5
7.5 8.5 9.5
"""


def load(tmp_path, content):
    (tmp_path / "a.asc").write_bytes(content.encode() if isinstance(content, str) else content)
    return load_terrain(TerrainSettings(elevation=tmp_path / "a.asc"))


def test_report_21_minus_9999_is_no_height(tmp_path):
    terrain = load(tmp_path, GRID)
    assert terrain.elevation_m == (1.5, 9.5)
    assert terrain.georeference.origin_m == (3.75, 3.75, 5.5)


@pytest.mark.parametrize(
    "saved",
    [
        GRID.encode("utf-8-sig"),
        GRID.replace("\n", "\r\n"),
        GRID.upper(),
        GRID.replace(" ", "\t"),
        GRID.replace(" ", ","),
        GRID.replace(".", ","),
        GRID.replace(" ", ";").replace(".", ","),
        "Heights of the site\n\n" + GRID + "\n\n",
    ],
    ids=["bom", "crlf", "upper", "tabs", "csv", "commas", "semicolons", "title"],
)
def test_a_grid_as_people_save_it_reads_like_a_clean_one(tmp_path, saved):
    assert np.array_equal(load(tmp_path, saved).nodes_m, load(tmp_path, GRID).nodes_m)


def test_commas_beside_points_are_ambiguous(tmp_path):
    with pytest.raises(InputError, match=r"as in .* on line \d+, which is ambiguous"):
        load(tmp_path, GRID.replace("7.5", "1,007.5"))
