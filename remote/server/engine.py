"""The server's main loop. Each frame handles every peer's messages, and may then step the time."""

import time
from collections.abc import Callable
from typing import Any

from ...sim.base.errors import SensorscapeError
from ...stage.live.session import Session
from .channels import Channel
from .peers import Peer, guarded
from .sockets import NetworkThread

_TIME_SLICE_S = 0.01  # for one peer's messages in one frame, unless it holds the frame lock
_IDLE_S = 0.25
TIME_TOLERANCE_S = 1e-9


class Engine:
    """Serves the peers and advances the time, whenever the main thread calls `frame`.

    `warnings` collects the warnings that belong to no client's request. `problem` is the message of
    the error that has paused the simulation, if any.
    """

    def __init__(self, session: Session, network: NetworkThread, max_lock_s: float) -> None:
        self.session, self._network, self._max_lock_s = session, network, max_lock_s
        self.peers: list[Peer] = []
        self.warnings: list[str] = []
        self.speed, self.problem = 0.0, ""
        self._next_step_at, self._frame_s = 0.0, session.frame_s

    @property
    def status(self) -> dict[str, Any]:
        """The reply to the call `status`. It touches nothing of Blender, so any thread may ask."""
        clients = len(self.peers) + len(self._network.new_channels)
        return {
            "time_s": self.session.time_s, "frame_s": self._frame_s, "speed": self.speed,
            "problem": self.problem, "clients": clients,
        }  # fmt: skip

    @property
    def is_locked(self) -> bool:
        return any(peer.lock_depth for peer in list(self.peers))

    def play(self, speed: float) -> None:
        """Sets the simulated seconds for each real second. A speed of 0 pauses."""
        self.speed, self.problem, self._next_step_at = speed, "", time.monotonic()

    def frame(self, create_peer: Callable[[Channel], Peer]) -> float:
        """Runs one frame, and returns how many seconds the next may wait if no message comes."""
        if self.session.is_busy:
            return _IDLE_S
        self._frame_s = self.session.frame_s
        while self._network.new_channels:
            self.peers.append(create_peer(self._network.new_channels.popleft()))
        for peer in list(self.peers):
            self._serve(peer)
            if peer.channel.is_closed and not peer.has_request:
                self.peers.remove(peer)
                peer.leave()
        if any(peer.is_capturing for peer in self.peers):  # its samples must share one time
            return 0
        if self._advance() or any(peer.lock_depth or peer.has_request for peer in self.peers):
            return 0
        wait_s = self._next_step_at - time.monotonic() if self.speed else _IDLE_S
        return min(max(wait_s, 0.002), _IDLE_S)

    def _serve(self, peer: Peer) -> None:
        """Handles a peer's messages for one time slice.

        If the peer holds the frame lock, this goes on until it unlocks, steps or times out. A
        capture that outlasts the slice goes on in the next frame. Until it ends, the other peers
        may only read, and their own captures are not interrupted, or they could overlap for ever.
        """
        peer.begin_turn()
        started_at, waited_s, wakeup = time.monotonic(), 0.0, self._network.wakeup
        may_only_read = any(other.is_capturing for other in self.peers if other is not peer)
        while peer.step_until_s is None:
            now = time.monotonic()
            left_s = min(peer.lock_timeout_s - waited_s, started_at + self._max_lock_s - now)
            has_time = peer.lock_depth or now < started_at + _TIME_SLICE_S
            if peer.is_capturing and (has_time or may_only_read or self.is_locked):
                peer.capture_next()
            elif peer.lock_depth and left_s <= 0:
                has_timed_out = waited_s >= peer.lock_timeout_s
                peer.break_lock(peer.lock_timeout_s if has_timed_out else self._max_lock_s)
            elif peer.channel.has_message and has_time:
                if may_only_read and not peer.only_reads_next:
                    break
                peer.handle(peer.channel.take())
                self._frame_s = self.session.frame_s
            elif peer.lock_depth and not peer.channel.is_closed:
                wakeup.wait(left_s)
                wakeup.clear()
                waited_s += time.monotonic() - now
            else:
                break
        if peer.is_settled:
            peer.channel.settle()
        if waited_s:  # a wakeup that was cleared above may have been meant for another peer
            wakeup.set()

    def _advance(self) -> bool:
        """Steps by at most one frame if that is due. Returns whether to run again at once."""
        now, session = time.monotonic(), self.session
        requested_s = [
            peer.step_until_s - session.time_s
            for peer in self.peers
            if peer.step_until_s is not None and not peer.channel.is_congested
        ]
        if min(requested_s, default=1) <= TIME_TOLERANCE_S:  # a finished step awaits its reply
            return True
        is_due = self.speed and now >= self._next_step_at and not self.is_locked
        # Every peer is asked, as that keeps the timeouts of its subscriptions running.
        if not (requested_s or is_due) or [peer for peer in self.peers if peer.blocks_time()]:
            return False
        step_s = min([session.frame_s, *requested_s])
        next_at = self._next_step_at + step_s / self.speed if is_due else now + step_s
        self._next_step_at = max(next_at, now)
        try:
            with guarded(session, self.warnings):
                listeners = [listener for peer in self.peers for listener in peer.listeners()]
                session.step(step_s, listeners)
            self.problem = ""
        except SensorscapeError as error:
            self.speed, self.problem = 0.0, str(error)
            self.warnings.append(f"The simulation has paused. {error}")
            for peer in self.peers:
                peer.step_failed(error)
        return True
