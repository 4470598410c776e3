import numpy as np
import pytest
import rasterio.shutil

from sensorscape import Georeference, InputError, TerrainSettings, load_scenario
from sensorscape.sim.maps.mosaic import Mosaic
from sensorscape.sim.terrain.imagery import Imagery
from sensorscape.sim.terrain.terrain import load_terrain

from support.rasters import CORNER, UTM, write_raster

WEST, NORTH = CORNER
FAULTS = {
    "slow": "timed out",
    "exception": "The layer is being rebuilt",
    "page": "not recognized|Unable",
    "empty": "204",
    "status": "500",
    "hang up": "Empty reply",
    "cut short": r"got \d+ bytes, expected",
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


@pytest.mark.parametrize(("fault", "sound_answers"), [*((f, 5) for f in FAULTS), ("page", 0)])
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
