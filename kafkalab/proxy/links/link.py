"""One connection through the forwarder, with the faults that hold on it."""

import errno
import socket
import struct
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from kafkalab.proxy.links.latency import arrivals
from kafkalab.proxy.links.pipes import shut
from kafkalab.proxy.tap.frames import read_header
from kafkalab.proxy.tap.rules import LAB_CLIENT
from kafkalab.proxy.tap.tap import Tap
from kafkalab.spec.targets import CLIENTS

if TYPE_CHECKING:
    from kafkalab.proxy.tap.conversation import Conversation

# For SO_LINGER: close at once, with a reset.
_RESET = struct.pack("ii", 1, 0)


class Throttle:
    """One budget for all that a node copies."""

    def __init__(self, rate: int) -> None:
        self._rate, self._free_at, self._lock = rate, 0.0, threading.Lock()
        self.slice = max(1, rate // 20)

    def spend(self, size: int) -> None:
        with self._lock:
            self._free_at = until = max(self._free_at, time.monotonic()) + size / self._rate
        time.sleep(max(0, until - time.monotonic()))


class Link:
    """`near` is the dialler's socket and `far` the node's. It passes bytes on without reading them."""

    def __init__(self, route: dict[str, Any], near: socket.socket, from_port: int) -> None:
        self.route, self.near, self.ends = route, near, (from_port, route["port"])
        self.far = socket.socket()
        self.dialler: str | None = None
        self.cut = self.muted = self.refused = self.silent = False
        # When it last carried an answer. None if a request has followed.
        self._answered: float | None = None
        self.throttle: Throttle | None = None
        # In seconds.
        self.request_delay = self.answer_delay = 0.0
        self._closed = threading.Event()

    @property
    def idle_for(self) -> float:
        return 0 if (answered := self._answered) is None else time.monotonic() - answered

    def carry(self) -> None:
        with suppress(OSError):
            self._hold_if_cut()
            if self._reach_node():
                for end in (self.near, self.far):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                answers = threading.Thread(target=self._carry_answers, daemon=True)
                answers.start()
                self._carry_requests()
                answers.join()
        self.near.close()
        self.far.close()

    def close(self) -> None:
        self._closed.set()
        self.request_delay = self.answer_delay = 0
        shut(self.near)
        shut(self.far)

    def _reach_node(self) -> bool:
        # A ZooKeeper follower dials a new leader before that listens. Refused, it would try again; but we have
        # accepted, and if we now hang up, the leader waits ten seconds for it in vain.
        patient = self.route["purpose"] == "peer"
        for _ in range(100 if patient else 1):
            failure = self.far.connect_ex(("127.0.0.1", self.route["to"]))
            if failure != errno.ECONNREFUSED:
                return not failure
            if patient:
                self.far.close()
                self.far = socket.socket()
                time.sleep(0.02)
        self.refused = not patient
        return False

    def _passable(self) -> bool:
        """It waits out a cut, which ends by closing the link. Until then not even a closing gets across."""
        if self.cut:
            self._closed.wait()
        # A socket that was shut down still gives up the bytes that it had received.
        return not self._closed.is_set()

    def _hold_if_cut(self) -> None:
        if not self._passable():
            raise ConnectionAbortedError

    def _send(self, sink: socket.socket, data: bytes) -> None:
        self._hold_if_cut()
        if not self.silent:
            self._answered = time.monotonic() if sink is self.near else None
            sink.sendall(data)

    def _requests(self) -> Iterator[bytes]:
        return arrivals(self.near, lambda: self.request_delay)

    def _answers(self) -> Iterator[bytes]:
        return arrivals(self.far, lambda: self.answer_delay)

    def _carry_requests(self) -> None:
        with suppress(OSError):
            for data in self._requests():
                self._send(self.far, self._rewritten(data))
        self._end()

    def _carry_answers(self) -> None:
        with suppress(OSError):
            for data in map(self._rewritten, self._answers()):
                # In slices, so that the end of a throttle is noticed.
                while data and (throttle := self.throttle):
                    piece, data = data[: throttle.slice], data[throttle.slice :]
                    throttle.spend(len(piece))
                    self._send(self.near, piece)
                self._send(self.near, data)
        self._end()

    def _rewritten(self, data: bytes) -> bytes:
        """A ZooKeeper server tells its peers which address to dial back, and names its private one."""
        for private, advertised in self.route["rewrite"]:
            data = data.replace(private.encode(), advertised.encode())
        return data

    def _end(self) -> None:
        self._passable()
        self.close()


class ClientLink(Link):
    """Its first bytes decide for good whether it passes the tap, since only they are known to start a frame."""

    def __init__(self, route: dict[str, Any], near: socket.socket, from_port: int, tap: Tap) -> None:
        super().__init__(route, near, from_port)
        self.dialler, self._tap = CLIENTS, tap
        self._conversation: Conversation | None = None
        self._missed_tap = self._half_closed = self.labs_own = False
        self._deciding = threading.Lock()

    def close_if_untapped(self) -> None:
        """Its client then comes back through the tap. A cut link stays silent, and closes when it is healed."""
        with self._deciding:
            if self._missed_tap and not (self.cut or self.silent):
                self.close()

    def silence(self) -> None:
        """For good: nothing gets across any more, and only the client can end it."""
        self.silent = True
        if self._conversation:
            self._conversation.hang_up()

    def _decide(self, first: bytes) -> None:
        header = read_header(first)
        self.labs_own = bool(header and header.client_id == LAB_CLIENT)
        if self.labs_own:
            return
        with self._deciding:
            if self._tap.active:
                self._conversation = self._tap.open(
                    self.route["id"],
                    partial(self._send, self.far),
                    partial(self._send, self.near),
                    self._close_client,
                    partial(shut, self.far),
                    self.ends[0],
                )
            else:
                self._missed_tap = True

    def _carry_requests(self) -> None:
        with suppress(OSError):
            for number, data in enumerate(self._requests()):
                if number == 0:
                    self._decide(data)
                if conversation := self._tapped():
                    too_late = self._half_closed
                    conversation.from_client(data, deliver=not self.muted)
                    if too_late and not conversation.in_mid_request:
                        self.near.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET)
                        break
                else:
                    self._send(self.far, data)
        if conversation := self._tapped():
            conversation.client_closed()
        else:
            self._end()

    def _carry_answers(self) -> None:
        with suppress(OSError):
            for data in self._answers():
                if conversation := self._tapped():
                    conversation.from_broker(data, deliver=not self.muted)
                elif not self.muted:
                    self._send(self.near, data)
        if conversation := self._tapped():
            self._half_closed = conversation.sends_unanswered and not self.silent
            conversation.broker_closed()
        elif not self.silent:
            self._end()

    def _close_client(self) -> None:
        """The first write to a closed connection succeeds, and only brings a reset. With acks=0 it is a silent loss.

        So that write is read and noted before the reset.
        """
        if not self.silent:
            shut(self.near, socket.SHUT_WR if self._half_closed else socket.SHUT_RDWR)

    def _tapped(self) -> "Conversation | None":
        """What a cut held back is still read, and goes nowhere: with acks=0 the client takes it as written."""
        if self._conversation and not self._passable():
            self._conversation.hang_up()
        return self._conversation
