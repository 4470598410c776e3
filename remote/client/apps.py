"""The client's view of a running server: `connect`, and the `App` that it returns."""

import os
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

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

SensorOrPath = str | SensorProxy


def connect(url: str, token: str | None = None, timeout_s: float | None = 600) -> "App":
    """Connects to a live server, such as one that `sensorscape serve` has started.

    Args:
        url: The server's address, such as `ws://127.0.0.1:7654`. It may end in `?token=TOKEN`.
        token: The server's token. The default is the token in the URL, or else the environment
            variable `SENSORSCAPE_TOKEN`.
        timeout_s: How long each call waits for its reply. With None, it waits without limit.

    Returns:
        The connected `App`. Close it after use, or use it in a `with` statement.

    Raises:
        AccessError: The token is wrong or missing.
        RemoteError: The server cannot be reached, has too many clients, or speaks another
            version of the protocol.
    """
    return App(Connection(url, token, timeout_s))


class App(AbstractContextManager["App"]):
    """A connection to a running server, which controls its scene, time and sensors.

    Get one from `connect`. Any call that waits for the server can raise these errors, besides
    those that it lists:

    - `RemoteError`, if the connection is closed or no reply comes in time.
    - `LockBrokenError`, inside a `frame_lock` that has run out of time.
    - The error of an earlier request that did not wait, such as setting a property. The call
      that raises it is not carried out.

    Attributes:
        objects: Proxies of the scene's objects, by name.
        materials: Proxies of the file's materials, by name.
        collections: Proxies of the file's collections, by name.
        rigs: Proxies of the rigs, by name.
        sensors: Proxies of the sensors, by path, such as `drone/front`.
    """

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.objects, self.materials = Members(self, "objects"), Members(self, "materials")
        self.collections = Members(self, "collections")
        self.rigs, self.sensors = Members(self, "rigs"), Members(self, "sensors")
        types = connection.call("describe")["types"]
        self._proxy_classes = {name: proxy_class(name, types[name]) for name in types}

    @property
    def scene(self) -> Any:
        """A proxy of the scene that is served."""
        return next(iter(Members(self, "scene").values()))

    @property
    def status(self) -> dict[str, Any]:
        """The server's state, as a dictionary.

        It has `time_s`, `frame_s` (the duration of a frame), `speed` (0 while paused), `clients`
        (their number) and `problem` (the error that has paused the simulation, or empty text).
        """
        return dict(self._connection.call("status"))

    @property
    def time_s(self) -> float:
        """The current time of the simulation, in seconds."""
        return float(self.status["time_s"])

    @property
    def classes(self) -> dict[str, int]:
        """The number that each class has in the `semantic` arrays, by the class's name."""
        return dict(self._connection.call("labels")["classes"])

    @property
    def object_ids(self) -> dict[str, int]:
        """The number that each object has in the `instance` arrays, by the object's name."""
        return dict(self._connection.call("labels")["objects"])

    def load(self, path: StrPath) -> None:
        """Replaces the served scene for all clients, and sets the time back to 0.

        Steps and subscriptions that are under way end with a `GoneError`. Look up all proxies
        again afterwards.

        Args:
            path: A scenario or a `.blend` file in the server's folder. A relative path starts at
                that folder.

        Raises:
            AccessError: The server has no folder, the file or a file that the scenario names lies
                outside it, or the scenario has a terrain provider.
            InputError: The file is missing or faulty. The earlier scene then stays, with its time,
                its proxies and its subscriptions.
        """
        self._connection.call("load", path=os.fspath(path))

    def play(self, speed: float = 1.0) -> None:
        """Lets the time run by itself, for all clients.

        Args:
            speed: The simulated seconds for each real second, or 0 to pause. The time runs slower
                if the sensors cannot keep up.

        Raises:
            InputError: The speed is not between 0 and a million.
        """
        self._connection.call("play", speed=speed)

    def pause(self) -> None:
        """Stops the time for all clients, until one of them calls `play` or `step`."""
        self.play(0)

    def step(self, duration_s: float) -> float:
        """Advances the time, and waits until that is done.

        Args:
            duration_s: How far to advance, from 0 to 100,000 seconds.

        Returns:
            The new time, in seconds.

        Raises:
            InputError: The duration is out of range, or the scene cannot be simulated.
            GoneError: Another file was loaded during the step.
        """
        return float(self._connection.call("step", duration_s=duration_s))

    def next_frame(self) -> float:
        """Advances the time by one frame of the scene. A frame lock continues in the new frame.

        Returns:
            The new time, in seconds.

        Raises:
            InputError: The scene cannot be simulated.
            GoneError: Another file was loaded during the step.
        """
        return float(self._connection.call("step"))

    @contextmanager
    def frame_lock(self, timeout_s: float = 5.0) -> Iterator[None]:
        """Makes all calls inside a `with` block happen in the same frame.

        While the lock is held, the server handles only this client's calls, and time stands still
        unless this client steps it. Locks may be nested.

        Args:
            timeout_s: The total time that the server may spend waiting for this client in one
                frame, from 0.001 to 3,600 seconds. In nested locks, the outermost one counts.

        Yields:
            None, once the lock is held.

        Raises:
            LockBrokenError: The server has waited longer than `timeout_s`, or the lock has lasted
                longer than the server's `max_lock_s`. Later calls in the block are not carried out.
            InputError: The timeout is out of range.
        """
        self._connection.call("lock", timeout_s=timeout_s)
        try:
            yield
        except BaseException:
            with suppress(SensorscapeError):
                self._connection.call("unlock")
            raise
        self._connection.call("unlock")

    def capture(self, *sensors: SensorOrPath) -> dict[str, Sample]:
        """Takes one sample from each sensor, starting at the current time whatever its rate.

        The time does not advance.

        Args:
            *sensors: Sensors, as proxies or as paths such as `drone/front`, or lists of them.

        Returns:
            A dictionary of the samples by the sensors' paths, in the order given.

        Raises:
            InputError: There is no sensor with one of the paths.
        """
        return dict(self._connection.call("capture", sensors=_paths(sensors)))

    def capture_later(self, *sensors: SensorOrPath) -> Future[dict[str, Sample]]:
        """Asks for the same samples as `capture`, without waiting for them.

        Args:
            *sensors: Sensors, as proxies or as paths, or lists of them.

        Returns:
            A future, whose `result()` returns or raises what `capture` would.

        Raises:
            RemoteError: The connection is closed.
        """
        return self._connection.submit("capture", sensors=_paths(sensors))

    def subscribe(
        self, *sensors: SensorOrPath, when_full: str = "drop", queue_size: int = 8
    ) -> Subscription:
        """Subscribes to every sample that some sensors take as the time advances.

        Args:
            *sensors: Sensors, as proxies or as paths, or lists of them.
            when_full: What happens while the queue is full. With "drop", new samples are dropped.
                With "wait", the time waits, except during this client's steps; after 10 s of
                waiting, the subscription ends with an error.
            queue_size: How many samples may wait to be read, from 1 to 100,000.

        Returns:
            The `Subscription`, which you iterate over. Close it after use.

        Raises:
            InputError: There is no such sensor, an argument is out of range, or this client has
                64 subscriptions already.
        """
        return Subscription(
            self._connection, sensors=_paths(sensors), when_full=when_full, queue_size=queue_size
        )

    def add_object(
        self,
        name: str,
        *,
        size: ArrayLike | None = None,
        vertices: ArrayLike | None = None,
        triangles: ArrayLike | None = None,
    ) -> Any:
        """Adds a box, a mesh or, without any shape, an empty at the scene's origin.

        Args:
            name: The object's name. Blender adds a number if the name is taken.
            size: The lengths of a box along x, y and z, in Blender units.
            vertices: The (N, 3) vertices of a mesh, in Blender units.
            triangles: The (T, 3) indices of each triangle's vertices, counted from 0.

        Returns:
            A proxy of the new object.

        Raises:
            InputError: The name or the shape is invalid, the mesh takes more than 16 MB, or the
                file has 200,000 objects already.
        """
        shape = {"size": size, "vertices": vertices, "triangles": triangles}
        return self.revived(self._connection.call("new_object", name=name, **shape))

    def add_material(self, name: str, color: ArrayLike) -> Any:
        """Adds a matte material, which you can assign to an object's `active_material`.

        Args:
            name: The material's name.
            color: Its red, green and blue, each from 0 to 1.

        Returns:
            A proxy of the new material.

        Raises:
            InputError: The name or the colour is invalid.
        """
        return self.revived(self._connection.call("new_material", name=name, color=color))

    def add_rig(self, name: str, **settings: Any) -> Any:
        """Adds a rig to the scene.

        Args:
            name: The rig's name.
            **settings: Keys of a scenario's `[[rig]]` table, including its sensors, such as
                `lidar=[{"name": "top"}]`.

        Returns:
            A proxy of the new rig.

        Raises:
            InputError: A setting is unknown or invalid.
            AccessError: A setting names a file.
        """
        self._connection.call("new_rig", settings={"name": name, **settings})
        return self.rigs[name]

    def gas_ppm(self, places_m: ArrayLike) -> dict[str, np.ndarray]:
        """Looks up the true concentration of each gas at the current time.

        Args:
            places_m: One point or (N, 3) points in the world, in metres.

        Returns:
            The N concentrations in parts per million, by the name of the gas.

        Raises:
            InputError: The points are not finite x, y and z.
        """
        return dict(self._connection.call("gas_ppm", places_m=np.asarray(places_m)))

    def wind_m_s(self, places_m: ArrayLike) -> np.ndarray:
        """Looks up the true wind at the current time.

        Args:
            places_m: One point or (N, 3) points in the world, in metres.

        Returns:
            The (N, 3) velocities of the wind, in metres per second.

        Raises:
            InputError: The points are not finite x, y and z.
        """
        return np.asarray(self._connection.call("wind_m_s", places_m=np.asarray(places_m)))

    def space_map(self, **settings: Any) -> RemoteSpaceMap:
        """Returns a space map of the served scene, which follows the scene as it changes.

        Args:
            **settings: Fields of `PlanSettings`, such as `radius_m`. The first query checks them.

        Returns:
            A `RemoteSpaceMap`, whose queries run on the server.
        """
        return RemoteSpaceMap(self._connection, settings)

    def plan(
        self, goals_m: ArrayLike, above_ground: bool = False, **settings: Any
    ) -> dict[str, Any]:
        """Plans a path from the first goal through the others, in the scene as it is now.

        Args:
            goals_m: The (N, 2) or (N, 3) goals, in metres.
            above_ground: Whether the goals' z is a height above the ground.
            **settings: Fields of `PlanSettings`.

        Returns:
            A dictionary with the path's `waypoints_m` and its `length_m`.

        Raises:
            PlanError: A goal is in an obstacle, off the map or out of reach.
            InputError: The goals or a setting are invalid.
        """
        plan = self._connection.call("plan", goals_m=goals_m, above_ground=above_ground, **settings)
        return dict(plan)

    def revived(self, value: Any, key: str = "") -> Any:
        """Replaces the references in a result from the server with proxies.

        The other methods do this already, so scripts rarely need it.

        Args:
            value: A reference, a list that may hold references, or any other value.
            key: The name under which the reference was looked up. The default is the name of its
                data-block.

        Returns:
            A proxy for a reference, a new list for a list, and any other value unchanged.
        """
        if isinstance(value, Reference):
            return self._proxy_classes[value.type](self, value, key or value.name)
        return list(map(self.revived, value)) if isinstance(value, list) else value

    def close(self) -> None:
        """Waits until the server has handled all requests, and closes the connection.

        Raises:
            SensorscapeError: An earlier request that did not wait, such as setting a property,
                has failed. The connection is closed all the same.
        """
        try:
            with suppress(RemoteError):
                self._connection.call("status")
        finally:
            self._connection.close()

    def __exit__(self, error_type: object, *_: object) -> None:
        (self._connection.close if error_type else self.close)()


def _paths(sensors: tuple[SensorOrPath, ...]) -> list[str]:
    """Returns the paths of sensors that are given as proxies, as paths, or in lists."""
    groups = (group if isinstance(group, list | tuple) else [group] for group in sensors)
    flat = (sensor for group in groups for sensor in group)
    return [sensor.name if isinstance(sensor, SensorProxy) else sensor for sensor in flat]
