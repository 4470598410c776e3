"""Small maps with known contents."""

import json

import numpy as np
import rasterio
from affine import Affine

UTM = "EPSG:32633"
CORNER = (500_000, 5_400_000)


def write_raster(path, values, cell=1.0, corner=CORNER, crs=UTM, tags=None, **options):
    """Writes a north-up GeoTIFF whose north-west corner is `corner`."""
    bands = np.asarray(values).reshape(-1, *np.shape(values)[-2:])
    described = {key: options.pop(key) for key in ("scales", "offsets", "units") if key in options}
    with rasterio.open(
        path, "w", driver="GTiff", count=len(bands), height=bands.shape[1], width=bands.shape[2],
        dtype=bands.dtype, crs=crs, transform=Affine(cell, 0, corner[0], 0, -cell, corner[1]),
        **options,
    ) as dataset:  # fmt: skip
        dataset.update_tags(**(tags or {}))
        dataset.write(bands)
        for key, value in described.items():
            setattr(dataset, key, value)
    return str(path)


def ramp(rows=20, columns=30):
    """Returns whole-number heights that rise by 1 per column and fall by 2 per row."""
    row, column = np.mgrid[:rows, :columns]
    return (500.0 + column - 2 * row).astype(np.float32)


def bilinear(path, x, y):
    """Interpolates a north-up map between the centres of its cells, at places in its CRS."""
    with rasterio.open(path) as dataset:
        cells, to_map = dataset.read(1).astype(float), dataset.transform
    column = np.clip((x - to_map.c) / to_map.a - 0.5, 0, cells.shape[1] - 1.000001)
    row = np.clip((y - to_map.f) / to_map.e - 0.5, 0, cells.shape[0] - 1.000001)
    (i, u), (j, v) = ((at.astype(int), at % 1) for at in (column, row))
    top = cells[j, i] * (1 - u) + cells[j, i + 1] * u
    return top * (1 - v) + (cells[j + 1, i] * (1 - u) + cells[j + 1, i + 1] * u) * v


def write_features(path, *features, crs=UTM):
    """Writes GeoJSON. A feature is a type, coordinates in metres from `CORNER`, and properties."""

    def placed(coordinates):
        if np.isscalar(coordinates[0]):
            return np.add(coordinates, CORNER).tolist()
        return [placed(part) for part in coordinates]

    entries = [
        {
            "type": "Feature",
            "geometry": kind and {"type": kind, "coordinates": placed(where)},
            "properties": tags,
        }
        for kind, where, tags in features
    ]
    named = {"type": "name", "properties": {"name": f"urn:ogc:def:crs:{crs.replace(':', '::')}"}}
    path.write_text(json.dumps({"type": "FeatureCollection", "crs": named, "features": entries}))
    return path
