"""The frames of a server: each peer has a turn, and then the time may advance."""

import time
from collections.abc import Callable

from ...sim.base.errors import SensorscapeError
from ...stage.live.session import Session
from .channels import Channel
from .peers import Peer, guarded
from .sockets import Sockets

_TURN_S = 0.01  # for a peer's waiting messages, unless it holds a lock
_IDLE_S = 0.25
SAME_TIME_S = 1e-9


class Engine:
    """Call `frame` from the main thread. `notes` gathers warnings that no client has asked for."""

    def __init__(self, session: Session, sockets: Sockets, max_lock_s: float) -> None:
        self.session, self._sockets, self._max_lock_s = session, sockets, max_lock_s
        self.peers: list[Peer] = []
        self.notes: list[str] = []
        self.speed, self.problem = 0.0, ""
        self._due = 0.0

    def play(self, speed: float) -> None:
        """Seconds of the simulation for each real one. 0 pauses."""
        self.speed, self.problem, self._due = speed, "", time.monotonic()

    def frame(self, welcome: Callable[[Channel], Peer]) -> float:
        """Gives how long the next may wait, unless a message comes."""
        if self.session.is_busy:
            return _IDLE_S
        while self._sockets.arrivals:
            self.peers.append(welcome(self._sockets.arrivals.popleft()))
        for peer in list(self.peers):
            self._turn(peer)
            if peer.channel.is_closed and (
                peer.until_s is not None or not peer.channel.has_message
            ):
                self.peers.remove(peer)
                peer.leave()
        has_stepped = self._advance()
        if has_stepped or any(
            own.lock_depth or (own.channel.has_message and own.until_s is None)
            for own in self.peers
        ):
            return 0
        return min(max(self._due - time.monotonic(), 0.002), _IDLE_S) if self.speed else _IDLE_S

    def _turn(self, peer: Peer) -> None:
        """A lock makes it last until the peer lets go, asks for a step, or runs out of time."""
        peer.begin_turn()
        started, waited_s, bell, was_woken = time.monotonic(), 0.0, self._sockets.bell, False
        while peer.until_s is None:
            now = time.monotonic()
            left_s = min(peer.lock_patience_s - waited_s, started + self._max_lock_s - now)
            if peer.lock_depth and left_s <= 0:
                is_impatient = waited_s >= peer.lock_patience_s
                peer.break_lock(f"{peer.lock_patience_s if is_impatient else self._max_lock_s:g} s")
            elif peer.channel.has_message and (peer.lock_depth or now < started + _TURN_S):
                peer.handle(peer.channel.take())
            elif peer.lock_depth and not peer.channel.is_closed:
                was_woken |= bell.wait(left_s)
                waited_s += time.monotonic() - now
            else:
                break
        if was_woken:  # perhaps by another peer
            bell.ring()

    def _advance(self) -> bool:
        now, session = time.monotonic(), self.session
        askers = (own for own in self.peers if not own.channel.is_congested)
        asked_s = [own.until_s - session.time_s for own in askers if own.until_s is not None]
        if min(asked_s, default=1) <= SAME_TIME_S:
            return True
        is_locked = any(own.lock_depth for own in self.peers)
        is_due = self.speed and now >= self._due and not is_locked
        if not (asked_s or is_due) or [own for own in self.peers if own.holds_clock()]:
            return False
        step_s = min([session.frame_s, *asked_s])
        self._due = max(self._due + step_s / (self.speed or 1), now) if is_due else now + step_s
        try:
            with guarded(session, self.notes):
                session.step(step_s, [own for peer in self.peers for own in peer.listeners()])
            self.problem = ""
        except SensorscapeError as error:
            self.speed, self.problem = 0.0, str(error)
            self.notes.append(f"The simulation has paused. {error}")
            for peer in self.peers:
                peer.step_failed(error)
        return True
