"""Reading LAS files as other people's programs write them."""

import io
import struct
import time

import laspy
import lazrs
import numpy as np
import pyproj
import pytest
from rasterio.crs import CRS

from sensorscape import InputError, SensorscapeWarning
from sensorscape.sim.maps.projection import vertical_unit_m
from sensorscape.sim.surveys import columns, las_files
from sensorscape.sim.surveys.clouds import read_cloud

from support.surveys import (
    CORNER_M,
    UTM,
    forest,
    geo_keys,
    part_of,
    patch,
    slope,
    unclassified,
    with_points,
    write_las,
)

PLOT = forest(40, 2)
FOOT, US_FOOT = 0.3048, 1200 / 3937
OREGON_M = PLOT["xyz_m"] + (200_000, 260_000, 0)  # in EPSG:2991
NEW_YORK_M = PLOT["xyz_m"] + (300_000, 60_000, 0)  # in EPSG:32118


def on_map(cloud, crs=None):
    """The cloud's map coordinates, in another CRS by pyproj if one is given."""
    xyz = cloud.xyz_m + np.array(cloud.georeference.origin_m)
    return moved(xyz, cloud.georeference.crs, crs) if crs else xyz


def moved(xyz, source, target):
    convert = pyproj.Transformer.from_crs(source, target, always_xy=True).transform
    return np.column_stack([*convert(xyz[:, 0], xyz[:, 1]), xyz[:, 2]])


def assert_near(found_m, expected_m):
    np.testing.assert_allclose(found_m, expected_m, rtol=0, atol=0.003)


FORMATS = [("1.0", 1), ("1.1", 0), ("1.2", 2), ("1.2", 3), ("1.3", 4), ("1.3", 5)]
FORMATS += [("1.4", number) for number in (1, 6, 7, 8, 9, 10)]


@pytest.mark.parametrize("suffix", [".las", ".LAZ"])
@pytest.mark.parametrize(("version", "point_format"), FORMATS)
def test_every_version_and_format_gives_all_columns(
    tmp_path, monkeypatch, version, point_format, suffix
):
    monkeypatch.setattr(las_files, "_POINTS_PER_CHUNK", 1500)
    write_las(tmp_path / f"a{suffix}", PLOT, version=version, point_format=point_format)
    cloud = read_cloud([tmp_path])
    assert_near(on_map(cloud), PLOT["xyz_m"] + CORNER_M)
    assert (cloud.georeference.crs, cloud.source_crs) == (UTM, None)
    assert cloud.georeference.origin_m == (500_020, 5_000_020, 0)
    np.testing.assert_allclose(cloud.bounds_m, [[-20, -20], [20, 20]], atol=0.1)
    expected = PLOT | {"gps_time_s": PLOT["gps_time_s"] * (point_format not in (0, 2))}
    for key, kind in columns.TYPES.items():
        assert getattr(cloud, key).dtype == kind
        if key != "xyz_m":
            tolerance = 0.003 * (key == "scan_angle_deg")
            np.testing.assert_allclose(getattr(cloud, key), expected[key], 0, tolerance)


def test_a_file_with_chunks_of_varying_size_and_the_records_of_copc(tmp_path):
    plain = laspy.read(write_las(tmp_path / "plain.las", PLOT))
    settings = lazrs.LazVlr.new_for_compression(6, 0, True)
    header, stream = plain.header, io.BytesIO()
    header.vlrs.insert(0, laspy.VLR("copc", 1, "", bytes(160)))
    header.vlrs.append(laspy.VLR("laszip encoded", 22204, "", settings.record_data()))
    header.are_points_compressed = True
    header.write_to(stream)
    compressor = lazrs.LasZipCompressor(stream, settings)
    compressor.compress_chunks([p.tobytes() for p in np.split(plain.points.array, [100, 3000])])
    compressor.done()
    hierarchy = struct.pack("<2x16sHQ32x", b"copc", 1000, 32) + bytes(32)
    (path := tmp_path / "a.copc.laz").write_bytes(stream.getvalue() + hierarchy)
    patch(path, 235, "<QI", len(stream.getvalue()), 1)
    assert_near(on_map(read_cloud([path])), PLOT["xyz_m"] + CORNER_M)


OREGON_KEYS = {
    1024: 1, 2048: 4269, 3072: 32767, 3074: 32767, 3075: 8, 3076: 9002,
    3078: [0], 3079: [1], 3084: [2], 3085: [3], 3086: [4], 3087: [5],
}, (43, 45.5, -120.5, 41.75, 400_000 / FOOT, 0)  # fmt: skip
# The file's CRS or keys, its units of length and height, and whether it has a vertical CRS.
UNITS = {
    "feet": ("EPSG:2992", FOOT, FOOT, False),
    "feet, with heights in metres": ("EPSG:2992+5703", FOOT, 1, True),
    "metres, with heights in US feet": ("EPSG:2991+6360", 1, US_FOOT, True),
    "a code": (({3072: 2992},), FOOT, FOOT, False),
    "a code and a height unit": (({3072: 2992, 4099: 9001},), FOOT, 1, False),
    "a code in metres and a unit of feet": (({3072: 2991, 3076: 9002},), FOOT, FOOT, False),
    "a vertical code": (({3072: 2991, 4096: 6360},), 1, US_FOOT, True),
    "a vertical code and its unit": (({3072: 2991, 4096: 5703, 4099: 9003},), 1, US_FOOT, True),
    "a vertical code of GeoTIFF 1.0": (({3072: 2991, 4096: 5103, 4099: 9002},), 1, FOOT, False),
    "user-defined keys": (OREGON_KEYS, FOOT, FOOT, False),
}


@pytest.mark.parametrize(
    ("crs", "unit_m", "height_unit_m", "is_compound"), UNITS.values(), ids=UNITS
)
def test_units_become_metres(tmp_path, crs, unit_m, height_unit_m, is_compound):
    stated = {"crs": crs} if isinstance(crs, str) else {"crs": None, "records": geo_keys(*crs)}
    xyz = OREGON_M / (unit_m, unit_m, height_unit_m)
    path = write_las(tmp_path / "a.las", PLOT, xyz=xyz, version="1.2", point_format=1, **stated)
    cloud = read_cloud([path])
    assert_near(on_map(cloud), OREGON_M)
    assert_near(on_map(cloud, "EPSG:2991"), OREGON_M)
    if is_compound:
        assert vertical_unit_m(CRS.from_user_input(cloud.source_crs)) == pytest.approx(
            height_unit_m
        )
    else:
        assert cloud.source_crs is None


def test_us_feet_are_not_international_feet_and_wkt_may_follow_the_points(tmp_path):
    path = write_las(tmp_path / "a.laz", PLOT, "EPSG:2263", xyz=NEW_YORK_M / US_FOOT, extended=True)
    assert_near(on_map(read_cloud([path]), "EPSG:32118"), NEW_YORK_M)


@pytest.mark.parametrize(("crs", "scale"), [("EPSG:4326", 1e-9), ("EPSG:3857", 0.001)])
def test_degrees_and_stretched_maps_are_reprojected(tmp_path, crs, scale):
    xyz = moved(PLOT["xyz_m"] + CORNER_M, UTM, crs)
    cloud = read_cloud([write_las(tmp_path / "a.laz", PLOT, crs, xyz=xyz, scale=scale)])
    assert cloud.source_crs == crs
    assert_near(on_map(cloud, UTM), PLOT["xyz_m"] + CORNER_M)
    np.testing.assert_allclose(np.ptp(cloud.bounds_m, axis=0), 40, atol=0.1)


def test_a_survey_across_the_date_line_stays_in_one_piece(tmp_path):
    place = "+proj=tmerc +lon_0=180 +lat_0=-17 +x_0=20 +datum=WGS84"
    xyz = moved(PLOT["xyz_m"], place, "EPSG:4326")
    path = write_las(tmp_path / "a.laz", PLOT, "EPSG:4326", xyz=xyz, scale=1e-7, offsets=[0, 0, 0])
    np.testing.assert_allclose(on_map(read_cloud([path]), place), PLOT["xyz_m"], atol=0.02)


def test_without_a_crs_the_numbers_stay_unless_a_unit_is_given(tmp_path):
    cloud = read_cloud([write_las(tmp_path / "a.las", PLOT, None)])
    assert cloud.georeference.crs is None
    assert_near(on_map(cloud), PLOT["xyz_m"] + CORNER_M)
    site = 'LOCAL_CS["Site",UNIT["foot",0.3048]]'
    for stated in ({"crs": None, "records": geo_keys({3076: 9002})}, {"crs": site}):
        cloud = read_cloud([write_las(tmp_path / "a.las", PLOT, xyz=OREGON_M / FOOT, **stated)])
        assert cloud.georeference.crs is None
        assert_near(on_map(cloud), OREGON_M)


@pytest.mark.parametrize(
    "records", [[laspy.VLR("LASF_Projection", 2112, "", b"PROJCS[\xff")], geo_keys({3072: 12})]
)
def test_an_unknown_crs_gives_one_warning(tmp_path, capfd, records):
    with pytest.warns(SensorscapeWarning, match="cannot be understood"):
        cloud = read_cloud([write_las(tmp_path / "a.las", PLOT, None, records=records)])
    assert_near(on_map(cloud), PLOT["xyz_m"] + CORNER_M)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"crs": "EPSG:4326"}, "lie outside its own coordinate system"),
        ({"crs": "EPSG:4978"}, "from the Earth's centre"),
        ({"crs": None, "xyz": PLOT["xyz_m"] * (1e-5, 1e-5, 1), "scale": 1e-8}, "to be in degrees"),
    ],
)
def test_coordinates_that_cannot_be_used_are_refused(tmp_path, options, cause):
    with pytest.raises(InputError, match=f"a.las: .*{cause}"):
        read_cloud([write_las(tmp_path / "a.las", PLOT, **options)])


@pytest.mark.parametrize("point_format", [0, 1])
def test_the_buffers_of_tiles_count_once(tmp_path, point_format):
    x, y, _ = PLOT["xyz_m"].T
    for number, (east, north) in enumerate([(10, 10), (30, 10), (10, 30), (30, 30)]):
        tile = part_of(PLOT, (abs(x - east) < 14) & (abs(y - north) < 14))
        offsets = np.add(CORNER_M, 0.0037 * number)  # so each tile rounds differently
        options = {"point_format": point_format, "scale": 0.01, "offsets": offsets}
        write_las(tmp_path / f"{number}.laz", tile, **options)
    (tmp_path / "._0.laz").write_bytes(b"left by macOS")
    (tmp_path / "manifest.json").write_text("{}")
    write_las(tmp_path / "lake.laz", part_of(PLOT, slice(0)))
    for sources in ([tmp_path], [tmp_path / "*.laz"], [tmp_path / "1.laz", tmp_path]):
        cloud = read_cloud(sources)
        assert_near(np.sort(cloud.xyz_m[:, 2]), np.sort(PLOT["xyz_m"][:, 2]))


@pytest.mark.parametrize("point_format", [0, 1])
def test_overlapping_strips_keep_all_their_points(tmp_path, point_format):
    strips = PLOT, forest(40, 2, seed=1)
    paths = [write_las(tmp_path / f"{n}.las", strips[n], point_format=point_format) for n in (0, 1)]
    assert len(read_cloud(paths)) >= sum(len(strip["xyz_m"]) for strip in strips) - 2


def test_tiles_must_agree_on_their_crs(tmp_path):
    first, other = write_las(tmp_path / "a.las", PLOT), forest(40, 2, seed=1)
    for crs, cause in (("EPSG:32634", "is in EPSG:32634, but"), (UTM + "+6360", "other units")):
        with pytest.raises(InputError, match=f"b.las: .*{cause} .*a.las"):
            read_cloud([first, write_las(tmp_path / "b.las", other, crs)])
    write_las(tmp_path / "b.las", other, "+proj=utm +zone=33 +datum=WGS84")
    assert read_cloud([tmp_path]).georeference.crs == UTM
    with pytest.warns(SensorscapeWarning, match="b.las: names no coordinate system"):
        assert (
            read_cloud([write_las(tmp_path / "b.las", other, None), first]).georeference.crs == UTM
        )


@pytest.mark.parametrize("point_format", [1, 6])
def test_noise_and_withheld_points_are_dropped(tmp_path, point_format):
    kinds = np.arange(len(PLOT["xyz_m"])) % 10
    classes = np.select([kinds == 0, kinds == 1, kinds == 2], [7, 18, 15], 1)
    plot = PLOT | {"classification": classes, "return_number": 0 * kinds}
    plot["number_of_returns"] = 0 * kinds
    withheld = (kinds == 3).astype(np.uint8)
    path = write_las(tmp_path / "a.laz", plot, point_format=point_format, withheld=withheld)
    cloud = read_cloud([path])
    assert_near(on_map(cloud), (PLOT["xyz_m"] + CORNER_M)[~np.isin(kinds, (0, 1, 3))])
    assert set(cloud.return_number) == set(cloud.number_of_returns) == {1}


@pytest.mark.parametrize("pulses_per_m2", [0.3, 10])
def test_birds_low_noise_and_strays_are_dropped(tmp_path, pulses_per_m2):
    plot = unclassified(forest(80, pulses_per_m2))
    places_m = np.random.default_rng(0).uniform(0, 80, (8, 2))
    heights_m = slope(*places_m.T) + np.array([55, 80, 400, 3000, -30, -45, -200, -5000])
    noise = [*np.column_stack([places_m, heights_m]), (-500_000, -90_000, 300), (900, 40, 300)]
    cloud = read_cloud([write_las(tmp_path / "a.laz", with_points(plot, noise))])
    assert_near(on_map(cloud), plot["xyz_m"] + CORNER_M)


def test_lone_ground_points_and_wires_are_no_outliers(tmp_path):
    plot = forest(60, 4, cover=0.999, through=0.001)
    plot = with_points(plot, np.linspace((0, 30, 380), (60, 30, 380), 60))
    assert len(read_cloud([write_las(tmp_path / "a.laz", plot)])) == len(plot["xyz_m"])


def cut(length):
    return lambda path: path.write_bytes(path.read_bytes()[:length])


def counted(count):
    return lambda path: patch(path, 247, "<Q", count)


DAMAGE = {
    "empty": (cut(0), "is empty"),
    "half a header": (cut(100), "is cut short"),
    "no points": (cut(400), "is cut short"),
    "no end": (cut(-5000), "cut short"),
    "a text": (lambda path: path.write_text("x,y,z\n1,2,3\n"), "is not a LAS or LAZ file"),
    "too many": (counted(90_000_000), "promises 90,000,000 points, but it holds"),
    "far too many": (counted(2**63), "promises .* points, but it holds"),
    "some too many": (counted(len(PLOT["xyz_m"]) + 500), "header (says|promises)"),
    "none": (counted(0), "promises 0 points, but it holds"),
    "many records": (lambda path: patch(path, 100, "<I", 2**32 - 1), "header is damaged"),
    "no scale": (lambda path: patch(path, 131, "<d", np.nan), "no usable scales"),
    "an unknown format": (lambda path: patch(path, 104, "<B", 63), "is damaged"),
}


@pytest.mark.parametrize("suffix", [".las", ".laz"])
@pytest.mark.parametrize(("spoil", "cause"), DAMAGE.values(), ids=DAMAGE)
def test_damage_is_named_at_once(tmp_path, capfd, suffix, spoil, cause):
    spoil(path := write_las(tmp_path / f"a{suffix}", PLOT))
    started = time.process_time()
    with pytest.raises(InputError, match=f"a{suffix}: .*{cause}"):
        read_cloud([path])
    assert time.process_time() - started < 2 and capfd.readouterr() == ("", "")


def test_an_index_after_the_points_is_no_damage(tmp_path):
    path = write_las(tmp_path / "a.las", PLOT, version="1.2", point_format=1)
    path.write_bytes(path.read_bytes() + bytes(1001))
    assert len(read_cloud([path])) == len(PLOT["xyz_m"])


def test_sources_without_points_are_refused(tmp_path):
    noise = PLOT | {"classification": np.full(len(PLOT["xyz_m"]), 7)}
    (tmp_path / "folder").mkdir()
    for sources, cause in (
        ([], "No survey is given"),
        ([""], "No survey is given"),
        ([tmp_path / "gone.laz"], "no such file or folder"),
        ([tmp_path / "folder"], "holds no LAS or LAZ files"),
        ([write_las(tmp_path / "none.laz", part_of(PLOT, slice(0)))], "has no points"),
        ([write_las(tmp_path / "noise.laz", noise)], "only points that are withheld or marked"),
    ):
        with pytest.raises(InputError, match=cause):
            read_cloud(sources)


def test_the_limits_are_stated(tmp_path, monkeypatch):
    write_las(tmp_path / "a.laz", PLOT)
    write_las(tmp_path / "b.laz", PLOT, xyz=PLOT["xyz_m"] + CORNER_M + (12_000, 0, 0))
    with pytest.raises(InputError, match=r"is 12\.0 km wide, and the limit is 10 km"):
        read_cloud([tmp_path])
    monkeypatch.setattr(columns, "MOST_POINTS", 5000)
    with pytest.raises(InputError, match="and the limit is 5,000"):
        read_cloud([tmp_path])


def test_the_keys_and_the_wkt_of_a_real_file_in_feet_agree(real_surveys, tmp_path):
    las = laspy.read(real_surveys / "autzen.laz")
    las.vlrs[:] = [record for record in las.vlrs if record.record_id != 2112]
    las.write(tmp_path / "keys.las")
    expected_m = np.column_stack([las.x, las.y, las.z]) * FOOT
    for path in (real_surveys / "autzen.laz", tmp_path / "keys.las"):
        assert_near(on_map(read_cloud([path]), "EPSG:2993"), expected_m)
