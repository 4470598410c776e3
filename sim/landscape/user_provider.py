"""A ground provider that calls a class in the user's Python file."""

import math
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from ..base.errors import InputError, suggest
from ..base.files import read_bytes
from ..maps.georeference import Georeference
from ..maps.overlay import Overlay
from ..terrain.settings import TerrainSettings
from .providers import GroundProvider

_MAX_FILE_BYTES = 16 << 20
_MAX_PROBABILITIES_A_SIDE = 512
_HIGHEST_M = 1e6


class UserProvider(GroundProvider):
    """Calls the methods of the user's class one at a time, and checks their results.

    The class is made without arguments. Its methods get `x` and `y` as float64 arrays of one shape,
    in metres from the ground's centre. They may run on any thread, and must always give the same
    result for the same place. A single value stands for all places.

    `heights_m(x, y)` is required. It returns the scene's z in the shape of `x`, with NaN in holes.

    `normals(x, y)` is optional. It returns upward vectors in the shape `(*x.shape, 3)`, or None.

    `probabilities(layer, x, y)` is optional. For the name of a vegetation layer without a map, it
    returns values from 0 to 1 in the shape of `x`, or None.
    """

    def __init__(self, settings: TerrainSettings) -> None:
        assert settings.size_m
        self._path, self._lock = Path(settings.provider[0]), threading.Lock()
        self.name, self.cell_m = str(self._path), settings.cell_size_m or 1.0
        self.georeference = Georeference()
        self._size_m = np.array(settings.size_m[::-1])
        rows, columns = (math.ceil(side_m / self.cell_m - 1e-6) + 1 for side_m in self._size_m)
        self.shape = rows, columns
        self._user_object = self._instantiate(settings.provider_class)

    def places_m(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        y, x = (
            np.minimum(nodes * self.cell_m, side_m) - side_m / 2
            for nodes, side_m in zip((rows, columns), self._size_m, strict=True)
        )
        return np.stack(np.meshgrid(x, y), axis=-1)

    def heights_m(self, rows: np.ndarray, columns: np.ndarray, stride: int) -> np.ndarray:
        heights_m = self._call("heights_m", self.places_m(rows, columns))
        if heights_m is None or (np.abs(heights_m) > _HIGHEST_M).any():
            raise self._bad_result("heights_m", f"heights within {_HIGHEST_M:,.0f} m, or NaN")
        return heights_m

    def nodes_over(self, bounds_m: np.ndarray) -> np.ndarray:
        nodes = (bounds_m[:, ::-1] + self._size_m / 2) / self.cell_m
        return np.asarray(np.clip(nodes, 0, np.subtract(self.shape, 1)))

    def normals(self, places_m: np.ndarray) -> np.ndarray | None:
        if (normals := self._call("normals", places_m, value_shape=(3,))) is None:
            return None
        if not (np.isfinite(normals).all() and (normals[..., 2] > 0).all()):
            raise self._bad_result("normals", "finite vectors that point up")
        return np.asarray(normals / np.linalg.norm(normals, axis=-1, keepdims=True))

    def probabilities(self, layer: str, bounds_m: np.ndarray) -> Overlay | None:
        counts = np.clip(np.ptp(bounds_m, axis=0) / self.cell_m, 1, _MAX_PROBABILITIES_A_SIDE)
        x, y = (
            np.linspace(low_m, high_m, 2 * round(count) + 1)[1::2]
            for (low_m, high_m), count in zip(bounds_m.T, counts, strict=True)
        )
        values = self._call("probabilities", np.stack(np.meshgrid(x, y[::-1]), axis=-1), layer)
        if values is not None and ((values < 0) | (values > 1.001)).any():
            raise self._bad_result("probabilities", f"values from 0 to 1 for the layer '{layer}'")
        return None if values is None else Overlay(values[None].astype(np.float32), bounds_m)

    def _instantiate(self, class_name: str) -> Any:
        module, source = ModuleType("sensorscape_provider"), read_bytes(self._path, _MAX_FILE_BYTES)
        module.__file__, sys.modules[module.__name__] = self.name, module
        with self._reporting_errors("loading it"):
            exec(compile(source, self.name, "exec"), vars(module))
        classes = [name for name, value in vars(module).items() if isinstance(value, type)]
        if class_name not in classes:
            raise InputError(
                f"{self.name}: has no class '{class_name}'. Set provider_class. "
                + suggest(class_name, classes)
            )
        with self._reporting_errors(f"{class_name}()"):
            instance = getattr(module, class_name)()
        if not hasattr(instance, "heights_m"):
            raise InputError(f"{self.name}: {class_name} lacks heights_m(self, x, y). Add it.")
        return instance

    def _call(
        self, method: str, places_m: np.ndarray, *arguments: str, value_shape: tuple[int, ...] = ()
    ) -> np.ndarray | None:
        if not hasattr(self._user_object, method):
            return None
        x, y = np.moveaxis(places_m, -1, 0).astype(np.float64)
        shape = (*x.shape, *value_shape)
        with self._lock:
            with self._reporting_errors(method):
                result = getattr(self._user_object, method)(*arguments, x, y)
            with suppress(TypeError, ValueError):
                if result is None or np.shape(result) in (shape, value_shape):
                    return result if result is None else np.full(shape, result, np.float64)
        raise self._bad_result(method, f"an array of numbers with the shape {shape}")

    @contextmanager
    def _reporting_errors(self, action: str) -> Iterator[None]:
        """Turns a failure of the user's code into an `InputError` that names its line."""
        try:
            yield
        except (Exception, SystemExit) as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [f", line {frame.lineno}" for frame in frames if frame.filename == self.name]
            raise InputError(
                f"{self.name}{''.join(lines[-1:])}: {action} failed with "
                f"{type(error).__name__}: {error}. Fix the file."
            ) from error

    def _bad_result(self, method: str, wanted: str) -> InputError:
        return InputError(f"{self.name}: {method} gave something else than {wanted}. Fix it.")
