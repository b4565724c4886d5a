"""The process that owns a lab's advertised ports. It breaks links on demand, and takes clients through the tap.

It reads `links.json` at start and on SIGHUP, and answers in `links.applied`. It lives as long as the lab,
so it imports as little as it can.
"""

import json
import signal
import socket
import threading
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from kafkalab import __version__
from kafkalab.paths import write_whole
from kafkalab.proxy.links.diallers import Diallers
from kafkalab.proxy.links.door import Door
from kafkalab.proxy.links.lateness import Lateness
from kafkalab.proxy.links.link import ClientLink, Link, Throttle
from kafkalab.proxy.tap.control import ControlServer
from kafkalab.proxy.tap.tap import Tap
from kafkalab.spec.targets import CLIENTS


class Forwarder:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._doors: dict[tuple[str, str], Door] = {}
        self._generation: str | None = None
        self._links: set[Link] = set()
        self._faults: list[dict[str, Any]] = []
        self._throttles: dict[str, Throttle] = {}
        self._diallers, self._lateness = Diallers(folder), Lateness(folder)
        # Every new link takes this, so nothing slow is done under it.
        self._lock = threading.Lock()
        self._tap = Tap(self._close_untapped)
        self._about: dict[str, Any] = {"version": __version__}
        try:
            ControlServer(self._tap, folder)
        except OSError as error:  # some file systems hold no sockets
            self._about["no_tap"] = error.strerror or str(error)

    def reload(self) -> None:
        wanted = json.loads((self._folder / "links.json").read_text(encoding="utf-8"))
        answer = {"generation": wanted["generation"], **self._about}
        for route in wanted["routes"]:
            try:
                self._listen(route)
            except OSError as error:
                answer["error"] = f"cannot listen on port {route['port']}: {error.strerror}"
        with self._lock:
            self._faults = wanted["faults"]
            self._throttles = {f["source"]: Throttle(f["rate"]) for f in self._with("Limit")}
            links = list(self._links)
        self._identify(links)
        with self._lock:
            self._judge(links)
        if "hang_up" in wanted and wanted["generation"] != self._generation:
            answer["met"] = _hang_up(links, **wanted["hang_up"])
        self._generation = wanted["generation"]
        write_whole(self._folder / "links.applied", json.dumps(answer))

    def _listen(self, route: dict[str, Any]) -> None:
        address, door = (route["host"], route["port"]), self._doors.get(_place(route))
        if door is None or door.address != address:
            self._doors[_place(route)] = Door(address, route["to"], partial(self._serve, route))
            if door:
                door.close()

    def _serve(self, route: dict[str, Any], near: socket.socket, from_port: int) -> None:
        arrived, from_client = time.monotonic(), route["purpose"] == "client"
        kind = _client_link(route)
        link = kind(route, near, from_port, self._tap) if from_client else Link(route, near, from_port)
        with self._lock:
            self._links.add(link)
        self._identify([link])
        with self._lock:
            self._judge([link])
        if not link.cut:
            self._lateness.note(time.monotonic() - arrived)
        link.carry()
        with self._lock:
            self._links.discard(link)
        if link.refused and _place(route) in self._doors:
            self._doors[_place(route)].shut()

    def _close_untapped(self) -> None:
        with self._lock:
            for link in self._links:
                if isinstance(link, ClientLink):
                    link.close_if_untapped()

    def _with(self, action: str) -> list[dict[str, Any]]:
        """Each fault is a `LinkRule`: its source dials its destination."""
        return [fault for fault in self._faults if fault["action"] == action]

    def _judge(self, links: list[Link]) -> None:
        cuts = {(f["source"], f["destination"]) for f in self._with("Drop")}
        muted = {f["destination"] for f in self._with("DropAnswers")}
        # By dialler, dialled node, and the one of the two whose bytes are late.
        delays = {(f["source"], f["destination"], f["at"]): f["seconds"] for f in self._with("Delay")}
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
                link.request_delay = delays.get((link.dialler, node, link.dialler), 0)
                link.answer_delay = delays.get((link.dialler, node, node), 0)

    def _identify(self, links: list[Link]) -> None:
        between_nodes = any(fault["source"] != CLIENTS for fault in self._faults)
        if between_nodes and (unknown := [link for link in links if link.dialler is None]):
            diallers = self._diallers.of({link.ends for link in unknown})
            for link in unknown:
                link.dialler = link.dialler or diallers.get(link.ends)
                # Its dialler is gone, or is no node. It must not slip past a cut.
                if link.dialler is None:
                    link.close()


def _place(route: dict[str, Any]) -> tuple[str, str]:
    """A node that moves keeps this, and gets another port for it."""
    return route["node"], route["purpose"]


def _hang_up(links: list[Link], how: str, nodes: list[str], idle: float) -> int:
    """A link that a fault holds keeps that fault."""
    met = [
        link
        for link in links
        if isinstance(link, ClientLink)
        and link.route["node"] in nodes
        and not (link.labs_own or link.silent or link.cut or link.muted)
        and (how != "close_idle" or link.idle_for >= idle)
    ]
    for link in met:
        link.silence() if how == "silence" else link.close()
    return len(met)


def _client_link(route: dict[str, Any]) -> type[ClientLink]:
    if not route.get("tls"):
        return ClientLink
    from kafkalab.proxy.links.tls_link import TlsClientLink

    return TlsClientLink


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
