"""Writes the maps of a forest with a power line. A smaller site is the middle of a larger one."""

import json
from collections.abc import Callable
from pathlib import Path

import numpy as np
import rasterio
from affine import Affine
from rasterio.enums import Resampling

import sensorscape
from sensorscape import PlantLevel, PlantModel, VegetationLayer

CELL_M = 0.5
_CRS, _CENTRE_M = "EPSG:32633", (500_000, 5_400_000)
_FOREST, _MEADOW = 43, 71
_STRIP = 512


def write_site(folder: Path, cells: int) -> None:
    folder.mkdir()
    _write(folder / "heights.tif", cells, _heights_m, Resampling.average)
    _write(folder / "cover.tif", cells, _cover, Resampling.mode)
    _write(folder / "photo.tif", cells, _colors, Resampling.average)
    masts = int(cells * CELL_M / 2 // 180)
    line = [[_CENTRE_M[0] + 180 * n, _CENTRE_M[1] + 30] for n in range(-masts, masts + 1)]
    feature = {
        "type": "Feature",
        "properties": {"power": "line"},
        "geometry": {"type": "LineString", "coordinates": line},
        "crs": {"type": "name", "properties": {"name": _CRS}},
    }
    (folder / "line.geojson").write_text(json.dumps(feature))


def scenario(
    folder: Path, flight_m: float, streamed: bool = True, **sensors: tuple
) -> sensorscape.Scenario:
    """Returns a flight along the line at 10 m/s, 30 m above the ground."""
    levels = (PlantLevel(from_m=80), PlantLevel(from_m=250)) if streamed else ()
    trees = tuple(
        PlantModel(asset=asset, footprint_m=3, weight=weight, levels=levels)
        for asset, weight in (("spruce", 2), ("pine", 2), ("birch", 1))
    )
    grass = PlantModel(asset="grass", footprint_m=1, cull_m=80 if streamed else None)
    cover, waypoints_m = (
        (str(folder / "cover.tif"),),
        ((-flight_m / 2, 0, 30), (flight_m / 2, 0, 30)),
    )
    rig = sensorscape.RigSettings(
        name="drone", waypoints_m=waypoints_m, above_ground=True, speed_m_s=10, **sensors
    )
    return sensorscape.Scenario(
        duration_s=flight_m / 10,
        backend="embree",
        terrain=sensorscape.TerrainSettings(
            elevation=folder / "heights.tif", imagery=folder / "photo.tif", streamed=streamed
        ),
        power_lines=sensorscape.PowerLineSettings(map=folder / "line.geojson"),
        vegetation=(
            VegetationLayer(name="forest", map=cover, classes={_FOREST: 0.75}, models=trees),
            VegetationLayer(name="grass", under_power_lines=True, models=(grass,)),
        ),
        rig=(rig,),
    )


def _heights_m(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    waves = ((40, 410, 530), (9, 83, 101), (1.2, 17, 13), (0.12, 2.3, 3.1))
    heights_m = sum(high * np.sin(x / a + 1) * np.cos(y / b) for high, a, b in waves)
    return np.asarray(400 + heights_m, np.float32)[None]


def _cover(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    glades = np.sin(x / 23) * np.sin(y / 19) + 0.4 * np.sin(x / 7.1 + y / 11.3) > 0.75
    return np.where(glades, _MEADOW, _FOREST).astype(np.uint8)[None]


def _colors(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    grain = np.random.default_rng(abs(int(y[0, 0]))).integers(16, size=(len(y), x.size))
    palette = np.where(
        _cover(x, y) == _MEADOW, [[[110]], [[122]], [[62]]], [[[70]], [[72]], [[42]]]
    )
    return np.asarray(palette + grain, np.uint8)


def _write(
    path: Path,
    cells: int,
    values: Callable[[np.ndarray, np.ndarray], np.ndarray],
    resampling: Resampling,
) -> None:
    half_m = cells * CELL_M / 2
    x = (np.arange(cells)[None] + 0.5) * CELL_M - half_m
    sample = values(x, x.T[:1])
    with rasterio.open(
        path, "w", driver="GTiff", width=cells, height=cells, count=len(sample), dtype=sample.dtype,
        crs=_CRS, tiled=True, compress="deflate", zlevel=1,
        transform=Affine(CELL_M, 0, _CENTRE_M[0] - half_m, 0, -CELL_M, _CENTRE_M[1] + half_m),
    ) as dataset:  # fmt: skip
        for top in range(0, cells, _STRIP):
            y = -x.T[top : top + _STRIP]
            dataset.write(values(x, y), window=((top, top + len(y)), (0, cells)))
        dataset.build_overviews([2**n for n in range(1, (cells // 128).bit_length())], resampling)
