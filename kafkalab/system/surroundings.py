"""What the user's commands and URLs are given: a folder, variables, and the words in braces. And calling them."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import IO

import urllib3
from urllib3.exceptions import ConnectTimeoutError, HTTPError, LocationValueError, ReadTimeoutError
from urllib3.util import parse_url

from kafkalab import processes
from kafkalab.lab import borrowing, host_ports
from kafkalab.system.description import Description
from kafkalab.system.parts import WORD, Way
from kafkalab.system.view import ClusterView

MOST_OUTPUT = 64 * 2**20
Words = Mapping[str, str]


@dataclass(frozen=True)
class Reply:
    """`code` is an exit code or an HTTP status, and None where none came. `said` is the same in words.

    Without `reached`, the other side has certainly seen nothing.
    """

    ok: bool
    said: str
    code: int | None = None
    output: bytes = b""
    reached: bool = True


def filled(text: str, words: Words) -> str:
    """Only the known names are replaced, so that JSON and format strings pass through."""
    return WORD.sub(lambda found: words.get(found[1], found[0]), text)


class Surroundings:
    """Each instance of a process keeps its port for the whole run. All that it starts carries the `token`."""

    def __init__(
        self, view: ClusterView, described: Description, files: Mapping[str, str], token: str
    ) -> None:
        lab, sent_to = view.lab, described.send and described.send.topic
        self._mask, self.token, self.folder = view.mask, token, described.folder
        self._way_to = lab.runtime.way_to
        self.scratch = lab.store.folder / "scratch"
        self.close()
        self.scratch.mkdir()
        topic = sent_to or next(iter(described.topics), described.input or view.topic)
        self._words = {"bootstrap": lab.blueprint.bootstrap, "topic": topic}
        self._words |= zip(
            ("network", "container_bootstrap"), lab.runtime.container_network() or (), strict=False
        )
        # A command after -- may be a script, whose own {port} or {python} must reach it.
        if described.file:
            self._words |= {"python": sys.executable, "scratch": str(self.scratch)}
        self.env = {
            "KAFKA_BOOTSTRAP_SERVERS": lab.blueprint.bootstrap,
            "KAFKALAB_TOPIC": topic,
            processes.JOB: os.environ.get(processes.JOB, "1"),
            **files,
            **lab.access.variables(),
        }
        self.ports: dict[str, list[int]] = {}
        if listening := [each for each in described.processes if each.has_port and described.file]:
            with host_ports.picker(temporary=True) as picker:
                self.ports = {
                    each.name: [picker.pick("service") for _ in range(each.instances)] for each in listening
                }
                borrowing.record_ports(lab, [port for ports in self.ports.values() for port in ports])

    def words(self, turn: int = 0, own: str | None = None) -> dict[str, str]:
        """A process with several instances has several ports, of which `turn` picks one."""
        ports = {
            f"{name}.port": str(each[turn % len(each)]) for name, each in list(self.ports.items()) if each
        }
        return self._words | ports | ({"port": ports[f"{own}.port"]} if f"{own}.port" in ports else {})

    def reach(self, way: Way, words: Words, timeout: float, body: bytes | None = None) -> Reply:
        """A `body` is posted, or is the command's standard input."""
        if not way.url:
            return self.run(way.run, words, timeout, body)
        # Python sends a header as Latin-1, so this has its UTF-8 go out.
        headers = {
            name: filled(value, words).encode().decode("latin-1") for name, value in way.headers.items()
        }
        url = parse_url(filled(way.url, words))
        address = (url.host or "", url.port or 80)
        if url.scheme != "http" or (near := self._way_to(address)) == address:
            return request(filled(way.url, words), headers, timeout, body)
        through = url._replace(host=near[0], port=near[1]).url
        return request(through, {"Host": url.netloc or "", **headers}, timeout, body)

    def run(
        self,
        command: Sequence[str],
        words: Words,
        timeout: float,
        body: bytes | None = None,
        env: Mapping[str, str] | None = None,
    ) -> Reply:
        arguments = [filled(word, words) for word in command]
        # Files and not pipes, which a child that lives on would keep open.
        with (
            tempfile.TemporaryFile() as given,
            tempfile.TemporaryFile() as out,
            tempfile.TemporaryFile() as err,
        ):
            given.write(body or b"")
            given.seek(0)
            try:
                child = subprocess.Popen(
                    arguments,
                    stdin=given,
                    stdout=out,
                    stderr=err,
                    cwd=self.folder,
                    env=processes.marked(self.token, {**self.env, **(env or {})}),
                    start_new_session=True,
                )
            except OSError as error:
                return Reply(False, f'cannot run "{command[0]}": {error.strerror}', reached=False)
            try:
                code = child.wait(timeout)
            except subprocess.TimeoutExpired:
                with suppress(OSError):
                    os.killpg(child.pid, signal.SIGKILL) if hasattr(os, "killpg") else child.kill()
                child.wait()
                return Reply(False, f"it did not end in {timeout:g} s")
            last = self._last_line(err) or self._last_line(out)
            out.seek(0)
            said = f"exit code {code}" + (f": {last}" if last else "")
            return Reply(code == 0, said, code, out.read(MOST_OUTPUT + 1))

    def close(self) -> None:
        shutil.rmtree(self.scratch, ignore_errors=True)

    def _last_line(self, file: IO[bytes]) -> str:
        file.seek(max(0, file.seek(0, os.SEEK_END) - 4000))
        lines = self._mask.text(file.read().decode(errors="replace")).strip().splitlines()
        return lines[-1].strip()[:200] if lines else ""


def request(url: str, headers: Mapping[str, str], timeout: float, body: bytes | None) -> Reply:
    """One attempt on a connection of its own. A retry would be a second input, and a redirect may lead anywhere."""
    deadline, output = time.monotonic() + timeout, bytearray()
    try:
        with urllib3.PoolManager(retries=False, timeout=urllib3.Timeout(total=timeout)) as pool:
            method = "GET" if body is None else "POST"
            answer = pool.request(method, url, body, headers=headers, preload_content=False)
            with answer:
                while len(output) <= MOST_OUTPUT and (piece := answer.read1(1 << 16)):
                    output += piece
                    if time.monotonic() > deadline:
                        return Reply(False, f"its answer did not end in {timeout:g} s")
    except (ConnectTimeoutError, LocationValueError):
        return Reply(False, "no connection could be made", reached=False)
    except ReadTimeoutError:
        return Reply(False, f"no answer came in {timeout:g} s")
    except (HTTPError, OSError) as error:
        return Reply(False, f"the connection failed with {type(error).__name__}")
    return Reply(200 <= answer.status < 300, f"HTTP {answer.status}", answer.status, bytes(output))
