import bz2
import gzip

import osmium
import pytest

from sensorscape import InputError
from sensorscape.sim.towns.reading import osm_files, tags
from sensorscape.sim.towns.reading.maps import read_map

from support.rasters import write_features
from support.towns import OsmFile, rectangle


def areas(path):
    features = read_map([str(path)], ("building", "highway")).features
    return {f.osm_id: (round(f.shape.area), f.is_mended) for f in features}


def courtyard(**options):
    osm, ring = OsmFile(**options), rectangle(0, 0, 20, 20)
    halves = osm.way(ring[:3]), osm.way(ring[:1:-1])
    osm.multipolygon(halves, [osm.way(rectangle(0, 0, 10, 10))], building="yes")
    return osm


def test_all_formats_give_the_same_features(tmp_path):
    plain = courtyard().write(tmp_path / "tör.osm")
    (tmp_path / "a.osm.gz").write_bytes(gzip.compress(plain.read_bytes()))
    (tmp_path / "a.osm.bz2").write_bytes(bz2.compress(plain.read_bytes()))
    with osmium.SimpleWriter(tmp_path / "a.osm.pbf") as writer:
        for entity in osmium.FileProcessor(plain):
            writer.add(entity)
    rings = [rectangle(0, 0, 20, 20), rectangle(0, 0, 10, 10)]
    write_features(tmp_path / "a.geojson", ("Polygon", rings, {"building": "yes", "@id": "r1"}))
    courtyard().write(tmp_path / "unsorted.osm", ways_first=True)
    courtyard(sign=-1).write(tmp_path / "drawn.osm")
    for path in [*tmp_path.iterdir(), tmp_path / "*.osm*"]:
        assert areas(path) == {"relation/1": (300, False)}, path


def test_broken_ways_are_mended_as_far_as_they_can_be(tmp_path):
    osm, ring = OsmFile(), rectangle(0, 0, 10, 10)
    osm.way(ring[:4], building="yes")
    osm.way([*ring[:2], None, *ring[3:]], building="yes")
    osm.way([ring[0], ring[2], ring[1], ring[3], ring[0]], building="yes")
    osm.way([ring[0], None, None, ring[0]], building="yes")
    osm.way(ring, highway="residential")
    expected = {"way/1": (100, True), "way/2": (50, True), "way/3": (50, True), "way/5": (0, False)}
    assert areas(osm.write(tmp_path / "a.osm")) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is not OpenStreetMap's XML"),
        (b"<html></html>", "is damaged"),
        (b'<osm version="0.6"><node id="1" lat="x" lon="1"/></osm>', "is damaged"),
        (b"\0\0\0\x0d\x0a\x09OSMHeader\x18", "is damaged"),
        (gzip.compress(b"<osm>" * 99)[:20], "cannot be unpacked"),
        (gzip.compress(b" " * 2000), "unpacks to over"),
        (b'<osm version="0.6"/>', "has nothing to build"),
    ],
    ids=range(7),
)
def test_bad_files_are_named_with_the_cause(tmp_path, monkeypatch, content, message):
    monkeypatch.setattr(osm_files, "MAX_OSM_BYTES", 1000)
    (tmp_path / "a.osm").write_bytes(content)
    with pytest.raises(InputError, match=f"a.osm: {message}"):
        areas(tmp_path / "a.osm")


def test_tags_are_read_as_people_write_them():
    lengths_m = {"12": 12, "12 m": 12, "12,5": 12.5, "40'": 12.192, "7'6\"": 2.286, "10 ft": 3.048}
    assert {text: tags.length_m(text) for text in lengths_m} == pytest.approx(lengths_m)
    assert {tags.length_m(text) for text in ("tall", "-3", "nan", "1e9", "99999")} == {None}
    assert list(map(tags.angle_deg, ("sw", "north-east", "-90"))) == [225, 45, 270]
    assert list(map(tags.color, ("#f80", "#102030", "odd"))) == [(255, 136, 0), (16, 32, 48), None]
