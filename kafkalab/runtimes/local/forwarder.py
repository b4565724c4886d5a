"""The process that owns a local lab's advertised ports, and breaks links on demand.

It reads `links.json` at start and on SIGHUP, and answers in `links.applied`. It lives as long as the lab,
so it imports as little as it can.
"""

import errno
import json
import signal
import socket
import threading
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from kafkalab.paths import write_whole
from kafkalab.runtimes.local.delays import Delays
from kafkalab.runtimes.local.diallers import Diallers
from kafkalab.runtimes.local.door import Door
from kafkalab.spec.targets import CLIENTS

_CHUNK = 256 * 1024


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
    """One connection: `near` is the dialler's socket and `far` the node's."""

    def __init__(self, route: dict[str, Any], near: socket.socket, from_port: int) -> None:
        self.route, self.near, self.ends = route, near, (from_port, route["port"])
        self.far = socket.socket()
        self.dialler: str | None = CLIENTS if route["purpose"] == "client" else None
        self.cut = self.muted = self.refused = False
        self.throttle: Throttle | None = None
        self._closed = threading.Event()

    def carry(self) -> None:
        with suppress(OSError):
            self._hold_if_cut()
            if self._reach_node():
                for end in (self.near, self.far):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                answers = threading.Thread(target=self._pump, args=(self.far, self.near), daemon=True)
                answers.start()
                self._pump(self.near, self.far)
                answers.join()
        self.near.close()
        self.far.close()

    def close(self) -> None:
        self._closed.set()
        for end in (self.near, self.far):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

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

    def _hold_if_cut(self) -> None:
        """A cut link is silent, not refused: not even its closing gets across."""
        if self.cut:
            self._closed.wait()
        # A socket that was shut down still gives up the bytes that it had received.
        if self._closed.is_set():
            raise ConnectionAbortedError

    def _pump(self, source: socket.socket, sink: socket.socket) -> None:
        answering = source is self.far
        with suppress(OSError):
            while data := source.recv(_CHUNK):
                self._hold_if_cut()
                if answering and self.muted:
                    continue
                # A ZooKeeper server tells its peers which address to dial back, and names its private one.
                for private, advertised in self.route["rewrite"]:
                    data = data.replace(private.encode(), advertised.encode())
                # In slices, so that the end of a throttle is noticed.
                while data and answering and (throttle := self.throttle):
                    piece, data = data[: throttle.slice], data[throttle.slice :]
                    throttle.spend(len(piece))
                    self._hold_if_cut()
                    sink.sendall(piece)
                sink.sendall(data)
        if self.cut:
            self._closed.wait()
        self.close()


class Forwarder:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._doors: dict[int, Door] = {}
        self._links: set[Link] = set()
        self._faults: list[dict[str, Any]] = []
        self._throttles: dict[str, Throttle] = {}
        self._diallers, self._delays = Diallers(folder), Delays(folder)
        # Every new link takes this, so nothing slow is done under it.
        self._lock = threading.Lock()

    def reload(self) -> None:
        wanted = json.loads((self._folder / "links.json").read_text(encoding="utf-8"))
        answer = {"generation": wanted["generation"]}
        for route in wanted["routes"]:
            try:
                self._listen(route)
            except OSError as error:
                answer["error"] = f"cannot listen on port {route['port']}: {error.strerror}"
        with self._lock:
            self._faults = wanted["faults"]
            self._throttles = {
                f["node"]: Throttle(f["rate"]) for f in self._faults if f["kind"] == "throttle"
            }
            links = list(self._links)
        self._identify(links)
        with self._lock:
            self._judge(links)
        write_whole(self._folder / "links.applied", json.dumps(answer))

    def _listen(self, route: dict[str, Any]) -> None:
        if route["port"] not in self._doors:
            self._doors[route["port"]] = Door(
                (route["host"], route["port"]), route["to"], partial(self._serve, route)
            )

    def _serve(self, route: dict[str, Any], near: socket.socket, from_port: int) -> None:
        link, arrived = Link(route, near, from_port), time.monotonic()
        with self._lock:
            self._links.add(link)
        self._identify([link])
        with self._lock:
            self._judge([link])
        if not link.cut:
            self._delays.note(time.monotonic() - arrived)
        link.carry()
        with self._lock:
            self._links.discard(link)
        if link.refused and route["port"] in self._doors:
            self._doors[route["port"]].shut()

    def _judge(self, links: list[Link]) -> None:
        # Each is a dialler, and the node that it dials.
        cuts = {(peer, f["node"]) for f in self._faults for peer in f["peers"]}
        cuts |= {(f["node"], peer) for f in self._faults if "directed" not in f for peer in f["peers"]}
        muted = {f["node"] for f in self._faults if f["kind"] == "mute"}
        for link in links:
            node = link.route["node"]
            cut = (link.dialler, node) in cuts
            mute = link.dialler == CLIENTS and node in muted
            if (link.cut and not cut) or (link.muted and not mute):
                # It has lost bytes, and would otherwise sit out a long timeout.
                link.close()
            else:
                link.cut, link.muted = cut, mute
                copying = link.route["purpose"] == "internal" and link.dialler
                link.throttle = self._throttles.get(link.dialler or "") if copying else None

    def _identify(self, links: list[Link]) -> None:
        between_nodes = any(set(f["peers"]) - {CLIENTS} or f["kind"] == "throttle" for f in self._faults)
        if between_nodes and (unknown := [link for link in links if link.dialler is None]):
            diallers = self._diallers.of({link.ends for link in unknown})
            for link in unknown:
                link.dialler = link.dialler or diallers.get(link.ends)
                # Its dialler is gone, or is no node. It must not slip past a cut.
                if link.dialler is None:
                    link.close()


def main(folder: str) -> None:
    import resource

    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (most if most > 0 else 10240, most))
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
    # Under nohup it is inherited as ignored, and macOS discards an ignored signal even while it is blocked.
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    threading.stack_size(256 * 1024)
    forwarder = Forwarder(Path(folder))
    while True:
        forwarder.reload()
        signal.sigwait([signal.SIGHUP])
