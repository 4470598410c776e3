import json

import numpy as np
import pyproj
import pytest
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from rasterio.features import rasterize

from sensorscape import Georeference, InputError, SensorscapeWarning
from sensorscape.sim.maps.geojson import read_features
from sensorscape.sim.maps.regions import SortedPoints

from support.rasters import CORNER, UTM, write_features

PLACE = Georeference(UTM, (*CORNER, 0))
ALL = ("Point", "LineString", "Polygon")


@pytest.mark.parametrize("crs", [None, "EPSG:3035", "urn:ogc:def:crs:OGC:1.3:CRS84"])
def test_a_point_lands_in_its_place_from_any_crs(tmp_path, crs):
    carried = pyproj.Transformer.from_crs(UTM, crs or 4326, always_xy=True)
    point = {
        "type": "Point",
        "coordinates": [*carried.transform(CORNER[0] + 30, CORNER[1] - 40), 9],
    }
    named = {"crs": {"type": "name", "properties": {"name": crs}}} if crs else {}
    (tmp_path / "a.json").write_text(json.dumps(point | named), "utf-8-sig")
    (shape,) = read_features(tmp_path / "a.json", ALL, PLACE)
    assert shape.rings_m[0][0] == pytest.approx((30, -40), abs=1e-3)


def test_null_and_unexpected_geometry_is_counted(tmp_path):
    path = write_features(
        tmp_path / "a.geojson",
        *[(None, None, {})] * 2,
        ("Polygon", [[(0, 0), (1, 0), (0, 1)]], None),
        ("LineString", [(0, 0)], {}),
        ("MultiLineString", [[(0, 0), (1, 1)], [(2, 2), (3, 3)]], {"Power": "line"}),
    )
    counts = "2 without geometry, 1 of the type Polygon, 1 with unusable coordinates"
    with pytest.warns(SensorscapeWarning, match=f"a.geojson: .*left out: {counts}"):
        shapes = read_features(path, ["LineString"], PLACE)
    assert [shape.tags for shape in shapes] == [{"power": "line"}] * 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"type": "Point",\n"coordinates": [1, 2', ", line 2: is not JSON"),
        ("[1, 2]", ": is JSON, but not GeoJSON"),
        ('{"type": "FeatureCollection", "features": []}', ": has no Point"),
        ('{"type": "Point", "coordinates": [500000, 5400000]}', ": names no CRS"),
        (
            '{"type": "Point", "coordinates": [1, 2], "crs": {"properties": {"name": "Mars"}}}',
            ": the CRS 'Mars'",
        ),
    ],
)
def test_a_bad_file_is_refused_by_cause(tmp_path, text, cause):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(InputError, match=f"a.json{cause}"):
        read_features(tmp_path / "a.json", ALL, PLACE)


@pytest.mark.filterwarnings("ignore:.*left out")
@given(
    st.sampled_from(
        [*ALL, "MultiPolygon", "MultiPoint", "Feature", "GeometryCollection", None, []]
    ),
    st.recursive(st.none() | st.floats(0, 50) | st.text(max_size=2), st.lists, max_leaves=12),
)
def test_any_coordinates_read_or_are_refused(tmp_path_factory, kind, junk):
    path = tmp_path_factory.getbasetemp() / "any.json"
    path.write_text(
        json.dumps({"type": kind, "coordinates": junk, "geometries": junk, "properties": junk})
    )
    try:
        assert all(np.isfinite(shape.rings_m[0]).all() for shape in read_features(path, ALL, PLACE))
    except InputError as error:
        assert str(error).startswith(str(path))


def test_polygons_with_holes_and_overlaps_hold_what_gdal_burns():
    polygons = [
        [
            [(3.1, 2.2), (30.3, 5.1), (12.4, 14.2), (25.2, 33.3), (1.3, 28.1)],
            [(5.2, 6.1), (9.3, 6.2), (6.1, 20.3)],
        ],
        [[(4.2, 10.1), (4.3, 16.2), (38.1, 21.3)]],
    ]
    closed = [{"type": "Polygon", "coordinates": [[*r, r[0]] for r in rings]} for rings in polygons]
    expected = rasterize(closed, (40, 40), transform=Affine.identity())
    places = SortedPoints(np.indices((40, 40))[::-1].reshape(2, -1).T + 0.5)
    found = places.inside([[np.array(ring) for ring in rings] for rings in polygons])
    assert np.array_equal(found.reshape(40, 40), expected)
