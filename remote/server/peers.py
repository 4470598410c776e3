"""The base class of the server's connections, and the handling of errors in their requests."""

from collections.abc import Iterator
from contextlib import contextmanager

from ...sim.base.errors import InputError, SensorscapeError, noted_warnings
from ...sim.simulation.stepping import Listener
from ...stage.live.session import Session
from ..protocol import VALUE_ERRORS
from .channels import Channel, Data


class Peer:
    """The server's side of one connection, to a client or to a rosbridge server.

    The engine calls these methods. A subclass overrides those that its protocol needs.
    """

    def __init__(self, channel: Channel, session: Session) -> None:
        self.channel, self.session = channel, session
        self.lock_depth, self.lock_timeout_s = 0, 0.0
        self.step_until_s: float | None = None  # the end of the step that the peer waits for

    @property
    def is_capturing(self) -> bool:
        """Whether the peer's capture has samples left, which `capture_next` takes one by one."""
        return False

    @property
    def only_reads_next(self) -> bool:
        """Whether the next message leaves the scene, the rigs and the lock as they are."""
        return False

    @property
    def is_settled(self) -> bool:
        """Whether the reply to a next request would owe nothing to the earlier ones."""
        return False

    @property
    def has_request(self) -> bool:
        """Whether a request can be handled now. Those that follow a step wait for its end."""
        return self.step_until_s is None and self.channel.has_message

    def handle(self, data: Data) -> None:
        """Carries out one message, and sends any reply."""

    def capture_next(self) -> None:
        """Takes the next sample of a capture, and sends the reply after the last."""

    def listeners(self) -> list[Listener]:
        """Returns the listeners that collect this peer's samples in the next step."""
        return []

    def begin_turn(self) -> None:
        """Runs once in each frame, before the peer's messages are handled."""

    def blocks_time(self) -> bool:
        """Returns whether the time must wait until this peer has read its samples."""
        return False

    def break_lock(self, after_s: float) -> None:
        """Releases the peer's frame lock, which has exceeded a limit of `after_s` seconds."""

    def step_failed(self, error: SensorscapeError) -> None:
        """Runs when an error has kept the time from advancing."""

    def leave(self) -> None:
        """Runs when the peer has disconnected."""


@contextmanager
def guarded(session: Session, warnings: list[str]) -> Iterator[None]:
    """Turns any exception into a `SensorscapeError`, and appends any warnings to `warnings`."""
    with noted_warnings() as caught:
        try:
            yield
        except SensorscapeError:
            raise
        except ReferenceError:
            session.invalidate()
            raise SensorscapeError("The scene changed under the simulation. Try again.") from None
        except VALUE_ERRORS as error:
            raise InputError(f"An argument is wrong: {str(error)[:300]}") from None
        except Exception as error:
            raise SensorscapeError(f"Unexpected {type(error).__name__}: {error}") from None
        finally:
            warnings += caught
