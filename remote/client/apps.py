"""A running Blender, as its client sees it."""

import os
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ...sim.base.errors import RemoteError, SensorscapeError
from ...sim.base.files import StrPath
from ...sim.live.references import Reference
from ...sim.samples.types import Sample
from .connections import Connection
from .proxies import Members, SensorProxy, proxy_class
from .space import RemoteSpaceMap
from .subscriptions import Subscription

Sensor = str | SensorProxy


def connect(url: str, token: str | None = None, timeout_s: float | None = 600) -> "App":
    """Without a token, it takes the URL's `?token=`, or else `SENSORSCAPE_TOKEN`."""
    return App(Connection(url, token, timeout_s))


class App:
    """`objects`, `materials`, `collections`, `rigs` and `sensors` hold proxies by name."""

    def __init__(self, link: Connection) -> None:
        self._link = link
        self.objects, self.materials, self.collections, self.rigs, self.sensors = (
            Members(self, link, kind)
            for kind in ("objects", "materials", "collections", "rigs", "sensors")
        )
        types = link.call("describe")["types"]
        self._classes = {name: proxy_class(name, own) for name, own in types.items()}

    @property
    def scene(self) -> Any:
        return next(iter(Members(self, self._link, "scene").values()))

    @property
    def status(self) -> dict[str, Any]:
        """`time_s`, `frame_s`, `speed`, `clients`, and the `problem` that has paused it, if any."""
        return dict(self._link.call("status"))

    @property
    def time_s(self) -> float:
        return float(self.status["time_s"])

    @property
    def classes(self) -> dict[str, int]:
        """The numbers in the semantic arrays."""
        return dict(self._link.call("labels")["classes"])

    @property
    def object_ids(self) -> dict[str, int]:
        """The numbers in the instance arrays."""
        return dict(self._link.call("labels")["objects"])

    def load(self, path: StrPath) -> None:
        """A scenario or a .blend file within the server's folder. The time starts again at 0."""
        self._link.call("load", path=os.fspath(path))

    def play(self, speed: float = 1.0) -> None:
        """Lets the time run, at most so many times as fast as the real one."""
        self._link.call("play", speed=speed)

    def pause(self) -> None:
        self.play(0)

    def step(self, duration_s: float) -> float:
        """Waits until the time has advanced by so much, and gives it."""
        return float(self._link.call("step", duration_s=duration_s))

    def next_frame(self) -> float:
        """Steps by one of the scene's frames. A lock goes on in the new one."""
        return float(self._link.call("step"))

    @contextmanager
    def frame_lock(self, timeout_s: float = 5.0) -> Iterator[None]:
        """All within it happens in one frame. It breaks if the server has waited so long in all."""
        self._link.call("lock", timeout_s=timeout_s)
        try:
            yield
        except BaseException:
            with suppress(SensorscapeError):
                self._link.call("unlock")
            raise
        self._link.call("unlock")

    def capture(self, *sensors: Sensor) -> dict[str, Sample]:
        """A sample of each that starts at this instant, by its path."""
        return dict(self._link.call("capture", sensors=_paths(sensors)))

    def capture_later(self, *sensors: Sensor) -> Future[dict[str, Sample]]:
        """The same, without waiting for them."""
        return self._link.ask("capture", sensors=_paths(sensors))

    def subscribe(
        self, *sensors: Sensor, when_full: str = "drop", queue_size: int = 8
    ) -> Subscription:
        """While so many are not taken, others are dropped, or else the time waits."""
        return Subscription(
            self._link, sensors=_paths(sensors), when_full=when_full, queue_size=queue_size
        )

    def add_object(
        self,
        name: str,
        *,
        size: ArrayLike | None = None,
        vertices: ArrayLike | None = None,
        triangles: ArrayLike | None = None,
    ) -> Any:
        """A box of some size, a mesh, or else an empty."""
        return self.revived(
            self._link.call(
                "new_object", name=name, size=size, vertices=vertices, triangles=triangles
            )
        )

    def add_material(self, name: str, color: ArrayLike) -> Any:
        return self.revived(self._link.call("new_material", name=name, color=color))

    def add_rig(self, name: str, **settings: Any) -> Any:
        """With the keys of a scenario."""
        self._link.call("new_rig", settings={"name": name, **settings})
        return self.rigs[name]

    def gas_ppm(self, places_m: ArrayLike) -> dict[str, np.ndarray]:
        """For each gas, at (N, 3) places."""
        return dict(self._link.call("gas_ppm", places_m=np.asarray(places_m)))

    def wind_m_s(self, places_m: ArrayLike) -> np.ndarray:
        return np.asarray(self._link.call("wind_m_s", places_m=np.asarray(places_m)))

    def space_map(self, **settings: Any) -> RemoteSpaceMap:
        """With the keys of `PlanSettings`."""
        return RemoteSpaceMap(self._link, settings)

    def plan(
        self, goals_m: ArrayLike, above_ground: bool = False, **settings: Any
    ) -> dict[str, Any]:
        """With the keys of `PlanSettings`. Gives `waypoints_m` and `length_m`."""
        return dict(self._link.call("plan", goals_m=goals_m, above_ground=above_ground, **settings))

    def revived(self, value: Any, key: str = "") -> Any:
        """With proxies in place of references."""
        if isinstance(value, Reference):
            return self._classes[value.type](self, self._link, value, key or value.name)
        return [self.revived(own) for own in value] if isinstance(value, list) else value

    def close(self) -> None:
        """Raises the error of any setter that has failed."""
        try:
            with suppress(RemoteError):
                self._link.call("status")
        finally:
            self._link.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        (self._link.close if kind else self.close)()


def _paths(sensors: tuple[Sensor, ...]) -> list[str]:
    flat = (own for item in sensors for own in (item if isinstance(item, list | tuple) else [item]))
    return [own.name if isinstance(own, SensorProxy) else own for own in flat]
