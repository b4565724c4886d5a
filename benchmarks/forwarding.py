"""What a cut costs the links that it spares, in the local runtime's forwarder.

    python benchmarks/forwarding.py [--rounds 3] [--seconds 3]

No Kafka runs. Six processes stand for the nodes, each with as many open files and sockets as a busy broker.
One of them dials its peers 20 times a second. Another sends heartbeats to an echo server: over one lasting
link, over a new link each time, and as a new client each time. Every round does that with no fault, and then
with the first node cut off, so that a busy spell falls on both alike.
"""

import argparse
import json
import multiprocessing
import os
import resource
import secrets
import socket
import socketserver
import tempfile
import threading
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import asdict
from itertools import cycle
from pathlib import Path
from statistics import median

from kafkalab import processes
from kafkalab.lab.state import NetworkFault, rules_of
from kafkalab.runtimes.forwarded import ForwardedLinks
from kafkalab.runtimes.local.configuration import port_purposes
from kafkalab.runtimes.protocol import LOOPBACK, Blueprint
from kafkalab.spec.options import ClusterOptions
from kafkalab.spec.ports import PortPicker, is_free

SPEC = ClusterOptions(brokers=3, controllers=3).spec()
CUT, BEATING, ANSWERING = (node.name for node in SPEC.nodes[:3])
FILES, CONNECTIONS = 300, 100
REDIAL_EVERY = BEAT_EVERY = 0.05
GIVE_UP = 10


class Echo(socketserver.BaseRequestHandler):
    def handle(self) -> None:
        with suppress(OSError):
            while data := self.request.recv(1024):
                self.request.sendall(data)


def clutter(held: ExitStack) -> None:
    for _ in range(FILES):
        held.callback(os.close, os.open(os.devnull, os.O_RDONLY))
    with socket.create_server((LOOPBACK, 0)) as server:
        for _ in range(CONNECTIONS):
            held.enter_context(socket.create_connection(server.getsockname()))
            held.enter_context(server.accept()[0])


def node(serves: list[int], redials: list[int], ready: threading.Barrier) -> None:
    with ExitStack() as held:
        clutter(held)
        for port in serves:
            server = socketserver.ThreadingTCPServer((LOOPBACK, port), Echo)
            threading.Thread(target=server.serve_forever, daemon=True).start()
        ready.wait()
        waiting: deque[socket.socket] = deque()
        for port in cycle(redials):
            with suppress(OSError):
                waiting.append(socket.create_connection((LOOPBACK, port), GIVE_UP))
            if len(waiting) > 40:
                waiting.popleft().close()
            time.sleep(REDIAL_EVERY)
        threading.Event().wait()


def heartbeats(port: int, lasting: bool, seconds: float) -> list[float]:
    """How long each took. One that got no answer counts as `GIVE_UP`."""
    took, link, end = [], None, time.monotonic() + seconds
    while (began := time.monotonic()) < end:
        link = link or socket.create_connection((LOOPBACK, port), GIVE_UP)
        answer = b""
        with suppress(OSError):
            link.sendall(b"beat")
            answer = link.recv(4)
        took.append(time.monotonic() - began if answer else GIVE_UP)
        if not (lasting and answer):
            link = link.close()
        time.sleep(BEAT_EVERY)
    if link:
        link.close()
    return took


def measure(folder: Path, held: ExitStack, rounds: int, seconds: float) -> dict[str, dict[bool, list[float]]]:
    token = secrets.token_hex(8)
    ports = PortPicker(is_free, familiar=False).for_nodes(SPEC.nodes, port_purposes)
    links = ForwardedLinks(Blueprint("benchmark", "local", token, "", SPEC, ports), folder)
    held.callback(processes.kill_marked, token)
    links.hold([])
    peers = tuple(name for name in ports if name != CUT)
    doors = [ports[name].get("internal") or ports[name]["controller"] for name in peers if name != BEATING]
    ready = multiprocessing.Barrier(len(ports))
    for name, own in ports.items():
        pid = os.getpid()
        if name != BEATING:
            serves = [port for purpose, port in own.items() if purpose.endswith(".private")]
            child = multiprocessing.Process(target=node, args=(serves, doors if name == CUT else [], ready))
            child.start()
            held.callback(child.kill)
            pid = child.pid
        (folder / "nodes" / name).mkdir(parents=True)
        (folder / "nodes" / name / "process.json").write_text(json.dumps(asdict(processes.ProcessId.of(pid))))
    clutter(held)
    ready.wait(60)
    kinds = {
        "lasting link": (ports[ANSWERING]["internal"], True),
        "new link of a node": (ports[ANSWERING]["internal"], False),
        "new link of a client": (ports[ANSWERING]["client"], False),
    }
    took: dict[str, dict[bool, list[float]]] = {kind: {False: [], True: []} for kind in kinds}
    for cut in [False, True] * rounds:
        links.hold(rules_of([NetworkFault("cut", CUT, peers)] if cut else []))
        with ThreadPoolExecutor(len(kinds)) as pool:
            beating = {kind: pool.submit(heartbeats, *how, seconds) for kind, how in kinds.items()}
        for kind, result in beating.items():
            took[kind][cut] += result.result()
    return took


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=3)
    arguments = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_NOFILE, (2048, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    with tempfile.TemporaryDirectory() as folder, ExitStack() as held:
        took = measure(Path(folder), held, arguments.rounds, arguments.seconds)
    for kind, times in took.items():
        for name, figure in (("median", median), ("worst", max)):
            calm, cut = (figure(times[cut]) * 1000 for cut in (False, True))
            print(f"{kind:21} {name:6} {calm:7.1f} ms, with the cut {cut:7.1f} ms: {cut / calm:6.1f} times")


if __name__ == "__main__":
    main()
