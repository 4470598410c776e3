"""What the engine needs of whoever is at the other end of a channel."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager

from ...sim.base.errors import InputError, SensorscapeError, noted_warnings
from ...sim.simulation.stepping import Listener
from ...stage.live.session import Session
from .channels import Channel, Data


class Peer(ABC):
    def __init__(self, channel: Channel, session: Session) -> None:
        self.channel, self.session = channel, session
        self.lock_depth, self.lock_patience_s = 0, 0.0
        self.until_s: float | None = None  # the time that it waits for

    @abstractmethod
    def handle(self, data: Data) -> None: ...

    @abstractmethod
    def listeners(self) -> list[Listener]: ...

    def begin_turn(self) -> None:  # noqa: B027  (not every peer needs these)
        """Once a frame, before its messages."""

    def holds_clock(self) -> bool:
        return False

    def break_lock(self, reason: str) -> None:
        self.lock_depth = 0

    def step_failed(self, error: SensorscapeError) -> None:  # noqa: B027
        """The time could not advance."""

    def leave(self) -> None:  # noqa: B027
        """Its channel has closed."""


@contextmanager
def guarded(session: Session, notes: list[str]) -> Iterator[None]:
    """Any failure becomes one of our errors, and warnings go into the notes."""
    with noted_warnings() as caught:
        try:
            yield
        except SensorscapeError:
            raise
        except ReferenceError:
            session.invalidate()
            raise SensorscapeError("The scene changed under the simulation. Try again.") from None
        except (
            TypeError,
            ValueError,
            LookupError,
            AttributeError,
            OverflowError,
            RecursionError,
        ) as error:
            raise InputError(f"An argument is wrong: {str(error)[:300]}") from None
        except Exception as error:
            raise SensorscapeError(f"Unexpected {type(error).__name__}: {error}") from None
        finally:
            notes += caught
