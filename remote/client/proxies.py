"""Stand-ins for the server's data, whose classes are made from its own description."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ...sim.base.errors import InputError, suggest
from ...sim.live.references import Reference
from ...sim.samples.types import Sample
from ...sim.sensors.buffers import Buffer
from .connections import Connection

if TYPE_CHECKING:
    from .apps import App


class Proxy:
    """Reading a property asks the server. Setting one does not wait for it."""

    __slots__ = ("_app", "_key", "_link", "_reference")

    def __init__(self, app: "App", link: Connection, reference: Reference, key: str) -> None:
        for name, value in (
            ("_app", app),
            ("_link", link),
            ("_reference", reference),
            ("_key", key),
        ):
            object.__setattr__(self, name, value)

    if TYPE_CHECKING:
        _app: "App"
        _link: Connection
        _reference: Reference
        _key: str

    def delete(self) -> None:
        """With all that it carries."""
        self._link.call("delete", owner=self._reference)

    def __getattr__(self, name: str) -> Any:
        known = (own for own in dir(type(self)) if own[0] != "_")
        raise AttributeError(
            f"{type(self).__name__} has no '{name}' for clients. {suggest(name, known)}"
        )

    def __setattr__(self, name: str, value: Any) -> None:
        if not hasattr(type(self), name):
            self.__getattr__(name)
        object.__setattr__(self, name, value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Proxy) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self._key!r}>"

    def _identity(self) -> tuple[int, str]:
        return self._reference.uid, self._reference.path


class ObjectProxy(Proxy):
    __slots__ = ()

    def copy(self, name: str) -> Any:
        """A new object with the same mesh."""
        return self._app.revived(self._link.call("new_copy", source=self._reference, name=name))


class CarriedProxy(Proxy):
    __slots__ = ()

    @property
    def name(self) -> str:
        """That in `app.rigs` or `app.sensors`."""
        return self._key

    @property
    def object(self) -> Any:
        """Its object in the scene."""
        return self._app.revived(self._reference._replace(type="Object", path=""))


class RigProxy(CarriedProxy):
    """An order takes it off its path. Places are in metres, and x is forward."""

    __slots__ = ()

    @property
    def pose(self) -> np.ndarray:
        """4 × 4, at the present time."""
        return np.asarray(self._link.call("pose", rig=self._key))

    def set_pose(
        self,
        position_m: ArrayLike,
        rotation_deg: ArrayLike = (0, 0, 0),
        *,
        quaternion: ArrayLike | None = None,
        velocity_m_s: ArrayLike = (0, 0, 0),
        turn_rad_s: ArrayLike = (0, 0, 0),
    ) -> None:
        """By roll, pitch and yaw, or by x, y, z and w. It coasts on at the rates given."""
        self._link.tell(
            "set_pose", rig=self._key, position_m=position_m, rotation_deg=rotation_deg,
            quaternion=quaternion, velocity_m_s=velocity_m_s, turn_rad_s=turn_rad_s,
        )  # fmt: skip

    def drive(self, velocity_m_s: ArrayLike = (0, 0, 0), turn_rad_s: ArrayLike = (0, 0, 0)) -> None:
        """Along and about its own axes, until the next order."""
        self._link.tell("drive", rig=self._key, velocity_m_s=velocity_m_s, turn_rad_s=turn_rad_s)

    def go_to(self, goal_m: ArrayLike) -> dict[str, Any]:
        """Plans, and sets off. Gives `waypoints_m`, `length_m` and `duration_s`."""
        return dict(self._link.call("go_to", rig=self._key, goal_m=goal_m))

    def add_sensor(self, kind: str, name: str, **settings: Any) -> Any:
        """With the keys of a scenario."""
        self._link.call("new_sensor", rig=self._key, kind=kind, settings={"name": name, **settings})
        return self._app.sensors[f"{self._key}/{name}"]


class SensorProxy(CarriedProxy):
    __slots__ = ()

    def capture(self) -> Sample:
        """A sample that starts now."""
        return self._app.capture(self)[self._key]

    def latest(self) -> Buffer:
        """Hands over the newest sample that is due. Without a new one, `has_data` is false."""
        return Buffer(**self._link.call("latest", sensor=self._key) or {})

    def request(self, frames: int | None = None) -> None:
        """Has steps take only the next so many samples for `latest`, or else all."""
        self._link.tell("request", sensor=self._key, frames=frames)


class Members(Mapping[str, Any]):
    """By name. Listing them, with `values` and `items` too, takes a single round trip."""

    def __init__(self, app: "App", link: Connection, kind: str) -> None:
        self._app, self._link, self._kind = app, link, kind

    def __getitem__(self, name: str) -> Any:
        try:
            return self._app.revived(self._link.call("member", kind=self._kind, name=name), name)
        except InputError as error:
            raise (
                MissingError(str(error)) if str(error).startswith("There is no") else error
            ) from None

    def __iter__(self) -> Iterator[str]:
        return iter(self._link.call("members", kind=self._kind)["names"])

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def items(self) -> Any:
        found = self._link.call("members", kind=self._kind)
        pairs = zip(found["names"], found["references"], strict=True)
        return {name: self._app.revived(own, name) for name, own in pairs}.items()

    def values(self) -> Any:
        return dict(self.items()).values()

    def read(self, *keys: str) -> dict[str, Any]:
        """Properties of them all at one instant: a list for each key, or an array of vectors."""
        found = self._link.call("members", kind=self._kind, keys=keys)
        return {key: self._app.revived(own) for key, own in found.items()}

    def _ipython_key_completions_(self) -> list[str]:
        return list(self)


class MissingError(InputError, KeyError):
    """So that `in` and `get` work as on any mapping."""

    __str__ = InputError.__str__


def proxy_class(name: str, description: dict[str, Any]) -> type[Proxy]:
    def remote(key: str, text: str, is_settable: bool) -> property:
        def get(self: Proxy) -> Any:
            return self._app.revived(self._link.call("get", owner=self._reference, key=key))

        def set_value(self: Proxy, value: Any) -> None:
            value = value._reference if isinstance(value, Proxy) else value
            self._link.tell("set", owner=self._reference, key=key, value=value)

        return property(get, set_value if is_settable else None, doc=text)

    properties = {key: remote(key, *own) for key, own in description["properties"].items()}
    usual = SensorProxy if "rate_hz" in properties else Proxy
    base = {"Object": ObjectProxy, "Rig": RigProxy}.get(name, usual)
    return type(name, (base,), {"__slots__": (), "__doc__": description["help"], **properties})
