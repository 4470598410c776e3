import io
import os
import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate

import numpy as np
import pytest
import rasterio.shutil
from PIL import Image
from rasterio.windows import Window

from sensorscape import Georeference, InputError, SensorscapeWarning, TerrainSettings, load_scenario
from sensorscape.sim.maps import fetching
from sensorscape.sim.maps.mosaic import Mosaic
from sensorscape.sim.terrain.imagery import Imagery
from sensorscape.sim.terrain.terrain import load_terrain

from support.rasters import CORNER, UTM, write_raster

WEST, NORTH = CORNER
FAULTS = {
    "slow": "timed out",
    "exception": "The layer is being rebuilt",
    "page": "not a whole picture",
    "status": "500",
    "hang up": "closed connection",
    "cut short": "IncompleteRead",
}


def slope(x, y):
    return (300 + 0.1 * (x - WEST) + 0.05 * (y - NORTH)).astype(np.float32)[None]


@pytest.fixture
def wms(server):
    server.layers["höhe 1&2"] = slope
    return (
        f"{server.url}/wms?token=secret&SERVICE=WMS&REQUEST=GetMap&layers=h%C3%B6he+1%262&CRS={UTM}"
        f"&BBOX={WEST},{NORTH - 600},{WEST + 1100},{NORTH}&WIDTH=1100&HEIGHT=600&FORMAT=image/tiff"
    )


@pytest.fixture
def cog(server, tmp_path):
    x, y = np.meshgrid(WEST + 0.5 + np.arange(1100), NORTH - 0.5 - np.arange(600))
    plain = write_raster(tmp_path / "plain.tif", slope(x, y), nodata=-1)
    rasterio.shutil.copy(plain, tmp_path / "cog.tif", driver="COG", compress="none", blocksize=128)
    server.files["/dtm.tif"] = (tmp_path / "cog.tif").read_bytes()
    return f"{server.url}/dtm.tif?token=secret"


@pytest.fixture(params=["wms", "cog"])
def url(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def waits_s(monkeypatch):
    """Lists the waits for a busy server, which then take no time."""
    waits_s = []
    monkeypatch.setattr(fetching, "_wait", waits_s.append)
    return waits_s


def encoded(picture, kind="png", **options):
    picture.save(stream := io.BytesIO(), kind, **options)
    return stream.getvalue()


def first_block(url, content="numbers", column=0):
    (tile,) = Mosaic([url], content).tiles
    bands = range(1, len(tile.colors) + 1)
    return tile.read(bands, Window(512 * column, 0, 512, 512), 1, average=False)


def error_m(url, **settings):
    terrain = load_terrain(TerrainSettings(elevation=url, **settings))
    x, y, z = np.moveaxis(terrain.nodes_m[2:-2, 2:-2] + terrain.georeference.origin_m, 2, 0)
    return np.abs(z - slope(x, y)[0]).max()


def test_heights_arrive_in_place_and_then_come_from_the_cache(url, server, monkeypatch):
    assert error_m(url) < 1e-3
    assert all(query["TOKEN"] == "secret" for query in server.requests)
    server.requests.clear()
    monkeypatch.setenv("SENSORSCAPE_OFFLINE", "1")
    assert error_m(url) < 1e-3
    assert not server.requests


@pytest.mark.parametrize(
    ("settings", "most_error_m"), [({"size_m": (40, 40)}, 1e-3), ({"cell_size_m": 5}, 0.1)]
)
def test_a_crop_or_a_coarse_terrain_fetches_little(url, server, settings, most_error_m):
    centre = Georeference(UTM, (WEST + 700, NORTH - 200, 0)).lonlat_deg(np.zeros(2))
    settings = {**settings, "centre_lonlat": centre} if "size_m" in settings else settings
    assert error_m(url, **settings) < most_error_m
    assert server.bytes_sent < 0.85 * 1100 * 600 * 4


def test_offline_nothing_is_asked(url, server, monkeypatch, tmp_path):
    monkeypatch.setenv("SENSORSCAPE_OFFLINE", "1")
    with pytest.raises(InputError, match="not in the cache, and SENSORSCAPE_OFFLINE is set"):
        error_m(url)
    (tmp_path / "service.xml").write_text("<GDAL_WMS></GDAL_WMS>")
    with pytest.raises(InputError, match="describes a map on a server"):
        Mosaic([str(tmp_path / "service.xml")])
    assert not server.requests


@pytest.mark.parametrize("fault", FAULTS)
def test_a_failing_wms_gives_its_cause_and_leaves_no_bad_tile(wms, server, fault, capfd):
    server.fault, server.sound_answers = fault, 3
    with pytest.raises(InputError, match=FAULTS[fault]) as caught:
        error_m(wms)
    assert str(caught.value).startswith(f"{server.url}/wms (layer höhe 1&2): cannot be fetched")
    assert "secret" not in str(caught.value) and not capfd.readouterr().err
    server.fault = None
    assert error_m(wms) < 1e-3


@pytest.mark.parametrize(
    ("fault", "sound_answers"), [*((f, 3) for f in FAULTS), ("empty", 3), ("page", 0)]
)
def test_a_failing_file_server_leaves_no_bad_tile(cog, server, fault, sound_answers):
    server.fault, server.sound_answers = fault, sound_answers
    with pytest.raises(InputError, match=r"dtm\.tif: cannot be fetched") as caught:
        error_m(cog)
    assert "secret" not in str(caught.value)
    server.fault = None
    assert error_m(cog) < 1e-3


@pytest.mark.parametrize("kind", ["png", "jpeg"])
def test_half_a_picture_is_not_kept(wms, server, kind, tmp_path):
    noise = np.random.default_rng(0)
    server.layers["höhe 1&2"] = lambda x, y: noise.integers(256, size=(3, *x.shape), dtype="u1")
    server.fault = "cut short"
    with pytest.raises(InputError, match="cannot be fetched"):
        Imagery(
            [wms.replace("tiff", kind)],
            Georeference(UTM, (*CORNER, 0)),
            np.array([[0, -99], [99, 0]]),
        )
    assert not list(tmp_path.rglob("*.npz"))


def test_a_damaged_cache_is_fetched_again(url, tmp_path):
    error_m(url)
    for path in (tmp_path / "cache").rglob("*.*"):
        path.write_bytes(path.read_bytes()[:99])
    assert error_m(url) < 1e-3


@pytest.mark.parametrize(
    "place",
    [
        "VERSION=1.3.0&CRS=EPSG:4326&BBOX=48.7,14.9,48.8,15.1&FORMAT=image/png",
        "VERSION=1.3.0&CRS=CRS:84&BBOX=14.9,48.7,15.1,48.8&FORMAT=image/tiff",
        "SRS=EPSG:4326&BBOX=14.9,48.7,15.1,48.8",
    ],
)
def test_imagery_follows_each_versions_order_of_axes(server, place):
    georeference = Georeference(UTM, (*CORNER, 0))
    longitude, latitude = georeference.lonlat_deg(np.zeros(2))
    server.layers["photo"] = lambda x, y: np.uint8([x > longitude, y > latitude, 0 * x]) * 200
    url = f"WMS:{server.url}/?LAYERS=photo&WIDTH=900&HEIGHT=700&{place}"
    picture = Imagery([url], georeference, np.array([[-500, -500], [500, 500]])).whole
    colors = picture.at(np.array([[-200, -200], [200, -200], [-200, 200]]))
    assert colors.tolist() == [[0, 0, 0], [200, 0, 0], [0, 200, 0]]


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("SERVICE=WMS&REQUEST=GetCapabilities", "lacks LAYERS, CRS, BBOX, WIDTH, HEIGHT"),
        ("LAYERS=a&CRS=EPSG:1&BBOX=0,0,1,1&WIDTH=1&HEIGHT=1", "wrong CRS"),
        ("LAYERS=a&CRS=EPSG:4326&BBOX=1,1,0,0&WIDTH=1&HEIGHT=1", "lower corner first"),
        ("LAYERS=a&CRS=EPSG:4326&BBOX=0,0,1,1&WIDTH=0&HEIGHT=1", "must be from 1"),
    ],
)
def test_an_incomplete_wms_url_is_refused_by_cause(server, query, cause):
    with pytest.raises(InputError, match=cause):
        Mosaic([f"{server.url}/?{query}"])


def test_a_scenario_keeps_urls_as_they_are(tmp_path, wms):
    (tmp_path / "s.toml").write_text(f'[terrain]\nelevation = "{wms}"')
    assert load_scenario(tmp_path / "s.toml").terrain.elevation == (wms,)


@pytest.mark.parametrize(("dtype", "nodata"), [("float32", -500), ("int16", 0), ("uint16", 65535)])
def test_a_wms_keeps_its_no_data(wms, server, dtype, nodata):
    server.nodata = nodata
    server.layers["höhe 1&2"] = lambda x, y: np.where(x < WEST + 100, nodata, 70)[None].astype(
        dtype
    )
    for _ in ("from the server", "from the cache"):
        terrain = load_terrain(TerrainSettings(elevation=wms))
        assert terrain.elevation_m == (70, 70)
        assert (~terrain.measured[300]).sum() == 101


def test_a_wms_answers_scale_offset_and_unit_are_heeded(wms, server, tmp_path):
    stored = np.full((512, 512), 40, "i2")
    write_raster(tmp_path / "a.tif", stored, scales=[0.5], offsets=[100], units=["ft"])
    server.script = [(200, {}, (tmp_path / "a.tif").read_bytes())]
    with pytest.warns(SensorscapeWarning, match="gives its heights in 'ft'"):
        assert (first_block(wms, "heights") == 120).all()


@pytest.mark.parametrize(
    ("mode", "kind"), [("RGB", "tiff"), ("RGBA", "png"), ("P", "png"), ("RGB", "jpeg")]
)
def test_a_wms_picture_is_not_taken_for_heights(wms, server, mode, kind):
    body = encoded(Image.new("RGB", (512, 512), (90, 90, 90)).convert(mode), kind)
    server.script = [(200, {}, body)]
    with pytest.raises(InputError, match=r"layer höhe.*serves a coloured picture, and not heights"):
        error_m(wms)


def test_grey_levels_serve_as_numbers_but_are_doubted_as_heights(wms, server):
    server.script = [(200, {}, encoded(Image.new("RGB", (512, 512), (90, 90, 90))))]
    assert (first_block(wms) == 90).all()
    server.script = [(200, {}, encoded(Image.new("L", (512, 512), 90)))]
    for _ in ("from the server", "from the cache"):
        with pytest.warns(SensorscapeWarning, match="8-bit grey levels"):
            first_block(wms, "heights")


@pytest.mark.parametrize("mode", ["RGBA", "P", "LA"])
def test_imagery_keeps_its_colours_and_its_transparency(wms, server, mode):
    picture = Image.new("RGBA", (512, 512), (51, 51, 51, 255))
    picture.paste((0, 0, 0, 0), (0, 0, 100, 512))
    server.script = [(200, {}, encoded(picture.convert(mode)))]
    colors = first_block(wms, "colors")[:3]
    assert np.isnan(colors[..., :100]).all() and (colors[..., 100:] == 51).all()


@pytest.mark.parametrize("status", [200, 204, 404])
def test_a_block_without_a_picture_is_a_hole_with_a_warning(wms, server, status, monkeypatch):
    server.script = [None, (status, {}, b"")]
    for _ in ("online", "offline"):
        with pytest.warns(SensorscapeWarning, match=f"no picture for some blocks .*{status}"):
            measured = load_terrain(TerrainSettings(elevation=wms, holes="open")).measured
        assert (~measured[1:-1, 1:-1]).sum() == 512 * 512
        monkeypatch.setenv("SENSORSCAPE_OFFLINE", "1")
    monkeypatch.delenv("SENSORSCAPE_OFFLINE")
    if status != 204:  # the server may have been at fault
        assert error_m(wms) < 1e-3


def test_a_blank_picture_of_any_size_is_a_hole(wms, server):
    server.script = [(200, {}, encoded(Image.new("RGBA", (1, 1))))]
    assert np.isnan(first_block(wms, "heights")).all()
    server.script = [(200, {}, encoded(Image.new("L", (256, 256), 9)))]
    with pytest.raises(InputError, match="sent 256 × 256 pixels for 512 × 512"):
        first_block(wms, column=1)


@pytest.mark.parametrize("sound_answers", [0, 3])
def test_a_busy_server_is_asked_again_when_it_says(url, server, waits_s, sound_answers):
    date = formatdate(time.time() + 200, usegmt=True)
    busy = [(429, {"Retry-After": "7"}), (503, {"Retry-After": date}), (503, {})]
    server.script = [None] * sound_answers + [(*answer, b"Busy") for answer in busy]
    assert error_m(url) < 1e-3
    assert waits_s == [7, pytest.approx(200, abs=60), 2]


@pytest.mark.parametrize(
    ("headers", "cause", "waits"),
    [({}, "after 6 attempts", 5), ({"Retry-After": 3600}, "for 3,600 s", 0)],
)
def test_a_server_that_stays_busy_ends_the_run(url, server, waits_s, headers, cause, waits):
    server.script = [None] * 2 + [(429, headers, b"")] * 9
    with pytest.raises(InputError, match=f"busy {cause}, with HTTP status 429.*Try again later"):
        error_m(url)
    assert len(waits_s) == waits


def test_threads_fetch_side_by_side(url):
    with ThreadPoolExecutor(2) as pool:
        blocks = list(pool.map(lambda column: first_block(url, column=column), (0, 1)))
    np.testing.assert_allclose(blocks[1] - blocks[0], 51.2, atol=1e-3)


def test_a_full_cache_drops_what_was_used_longest_ago(wms, server, monkeypatch, tmp_path):
    monkeypatch.setenv("SENSORSCAPE_MAP_CACHE_MB", "3")
    noise = np.random.default_rng(0)
    server.layers["höhe 1&2"] = lambda x, y: noise.random((1, *x.shape), "f4")  # 0.9 MB a block

    def is_fetched(name):
        for path in tmp_path.rglob("*.npz"):  # a file's time may be too coarse to order them
            os.utime(path, (0, path.stat().st_mtime - 10))
        server.requests.clear()
        first_block(f"{wms}&key={name}")
        return bool(server.requests)

    assert [name for name in "abcadeab" if is_fetched(name)] == list("abcdeb")
    assert sum(path.stat().st_size for path in tmp_path.rglob("*.npz")) <= 3 << 20
    assert len(list(tmp_path.glob("cache/maps-1/*"))) == 3
