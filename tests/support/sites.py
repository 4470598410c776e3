"""A small, rough site whose sides are not a multiple of a terrain patch's."""

import numpy as np

from sensorscape import PlantLevel, PlantModel, TerrainSettings, VegetationLayer

from support.rasters import write_raster


def hills(rows=420, columns=530, bumps_m=0.03):
    y, x = np.mgrid[:rows, :columns]
    ridge = 6 * np.exp(-(((x + 0.4 * y - 400) / 9) ** 2))
    noise = np.random.default_rng(0).normal(0, bumps_m, x.shape)
    return (300 + 12 * np.sin(x / 60) * np.cos(y / 45) + ridge + noise).astype(np.float32)


def site(folder, **terrain):
    """Returns scenario keys for hills with imagery, trees in stripes, and grass."""
    y, x = np.mgrid[:420, :530]
    colors = np.uint8([x * 0.4, y * 0.5, 100 + 0 * x])
    stripes = write_raster(folder / "cover.tif", np.uint8(1 + (x[::5, ::5] // 50) % 2), cell=5)
    tree = PlantModel(asset="birch", footprint_m=12, levels=[PlantLevel(from_m=60)], cull_m=300)
    grass = PlantModel(asset="grass", footprint_m=3, cull_m=40)
    return {
        "terrain": TerrainSettings(
            elevation=write_raster(folder / "hills.tif", hills()),
            imagery=write_raster(folder / "photo.tif", colors),
            **terrain,
        ),
        "vegetation": [
            VegetationLayer(name="trees", map=stripes, classes={1: 0.8, 2: 0.1}, models=[tree]),
            VegetationLayer(name="grass", slope_deg=(0, 15), models=[grass]),
        ],
    }
