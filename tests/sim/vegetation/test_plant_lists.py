import numpy as np
import pytest

import sensorscape as ss
from sensorscape.sim.vegetation.genera import look_alike
from sensorscape.sim.vegetation.plant_lists import plant_list_text, read_plant_list

from support.rasters import CORNER, UTM, write_features

PLACE = ss.Georeference(UTM, (*CORNER, 0))
X, Y = CORNER
CLEAN = (
    f"x,y,height,crown_width,species\n{X + 1.5},{Y - 2},20.5,4,Picea abies\n{X + 3},{Y - 4},,,\n"
)


def read(tmp_path, content, place=PLACE, crs=""):
    (path := tmp_path / "trees.csv").write_bytes(
        content if isinstance(content, bytes) else content.encode()
    )
    return read_plant_list(path, place, crs)


def assert_is_the_clean_list(plants, tolerance_m=1e-6):
    assert np.allclose(plants.places_m, [[1.5, -2], [3, -4]], atol=tolerance_m)
    assert np.allclose(plants.height_m, [20.5, np.nan], equal_nan=True)
    assert np.allclose(plants.crown_width_m, [4, np.nan], equal_nan=True)
    assert plants.species.tolist() == ["Picea abies", ""]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n\r\n"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("crown_width", "crown_radius").replace(",4,", ",2,").replace(",,,", ",0,0,"),
        "Plot 3, measured in May\n\n" + CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("x,y,height,crown_width", "Easting,NORTHING,Height (m),Crown Diameter [m]"),
        CLEAN.replace(",,,", ",NA,NA,").replace(",", "\t"),
        CLEAN.replace("height", "height_cm").replace("20.5", "2050"),
    ],
)
def test_a_list_reads_as_people_save_it(tmp_path, content):
    assert_is_the_clean_list(read(tmp_path, content))


def test_a_list_may_be_in_degrees_in_another_crs_or_in_the_scene(tmp_path):
    (a, b), (c, d) = PLACE.lonlat_deg(np.array([[1.5, -2], [3, -4]]))
    rows = f"height,crown_width,species\n{a},{b},20.5,4,Picea abies\n{c},{d},,,\n"
    assert_is_the_clean_list(read(tmp_path, "lon,lat," + rows), 1e-3)
    assert_is_the_clean_list(read(tmp_path, "x,y," + rows, crs="EPSG:4326"), 1e-3)
    assert np.allclose(read(tmp_path, "x,y\n1,2\n", crs="Scene").places_m, [[1, 2]])


def test_geojson_reads_with_the_tags_of_openstreetmap(tmp_path):
    tags = {"Height": "20,5 m", "diameter_crown": 4, "genus": "Picea abies"}
    path = write_features(
        tmp_path / "t.GeoJSON", ("Point", (1.5, -2), tags), ("Point", (3, -4), {})
    )
    assert_is_the_clean_list(read_plant_list(path, PLACE))
    write_features(path, ("Point", (0, 0), {}), ("Point", (0, 0), {"height": "tall"}))
    with pytest.raises(ss.InputError, match="point 2: height is 'tall'"):
        read_plant_list(path, PLACE)


def test_a_written_list_reads_back(tmp_path):
    assert_is_the_clean_list(read(tmp_path, plant_list_text(read(tmp_path, CLEAN), PLACE)))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a,b\n1,2\n", "no line with the titles x and y"),
        ("x,y\n", "lists 0 plants"),
        ("x,y,height\n1,,3\n", "line 2: y is ''"),
        ("x,y,height\n1,2,3\n1,2,tall\n", "line 3: height_m is 'tall'"),
        ("x,y,height\n1,2,2350\n", "line 2: height is 2350, but must be a number from 0.01 to 200"),
    ],
)
def test_a_wrong_list_is_refused_by_cause(tmp_path, content, cause):
    with pytest.raises(ss.InputError, match=rf"trees\.csv.*{cause}"):
        read(tmp_path, content)


def test_species_find_their_look_alikes():
    names = ["PIAB", "Silver fir", "Pinus sylvestris", "Fagus_sylvatica", "silver birch", "palm"]
    assert list(map(look_alike, names)) == ["spruce", "spruce", "pine", "oak", "birch", None]
