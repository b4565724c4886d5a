"""Starting the forwarder, and telling it which links to carry and which to break."""

import json
import signal
import uuid
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from kafkalab import __version__, processes
from kafkalab.errors import LabError
from kafkalab.faults.effects import LinkRule
from kafkalab.paths import write_whole
from kafkalab.proxy.links import lateness
from kafkalab.proxy.tap.control import NoTap
from kafkalab.runtimes.credentials import BROKER_PEM
from kafkalab.runtimes.protocol import LOOPBACK, Blueprint, Hangup
from kafkalab.runtimes.tracked import Tracked
from kafkalab.waiting import wait_until

_MODULE = "kafkalab.proxy.links.forwarder"


def forwarded_labs() -> list[Path]:
    """The folders of the labs that run on this machine, whatever their state folder. A forwarder outlives the nodes."""
    return [Path(arguments[0]) for arguments in processes.running_module(_MODULE) if arguments]


class ForwardedLinks:
    def __init__(self, blueprint: Blueprint, folder: Path) -> None:
        self._blueprint, self._folder = blueprint, folder
        self._forwarder = Tracked(folder / "forwarder", blueprint.token)

    def hold(self, rules: Sequence[LinkRule], before: Sequence[LinkRule] = ()) -> None:
        self.confirm(self.request([_order(rule) for rule in rules]))

    def reroute(self) -> None:
        self.confirm(self.request(self.held()))

    def hang_up(self, how: Hangup, nodes: Sequence[str], idle: float) -> int:
        self.confirm(self.request(self.held(), hang_up={"how": how, "nodes": nodes, "idle": idle}))
        return int(self._answer().get("met", 0))

    def delays(self, since: float) -> Sequence[tuple[float, float]]:
        return lateness.read_lateness(self._folder, since)

    def held(self) -> list[dict[str, Any]]:
        file = self._folder / "links.json"
        return json.loads(file.read_text(encoding="utf-8"))["faults"] if file.exists() else []

    def working(self) -> bool:
        answer = self._answer()
        return bool(self._forwarder.find()) and answer.get("version") == __version__ and "error" not in answer

    def require_tap(self) -> None:
        if "no_tap" in (answer := self._answer()):
            raise NoTap(
                f"no socket can be made in {self._folder}: {answer['no_tap']} "
                "(set KAFKALAB_STATE_DIR to a folder on a local disk)"
            )

    def forget(self) -> None:
        """The forwarder has been ended, and the next one starts with no fault."""
        (self._folder / "links.json").unlink(missing_ok=True)
        (self._folder / lateness.FILE_NAME).unlink(missing_ok=True)

    def request(self, faults: Sequence[dict[str, Any]], **once: object) -> str:
        """Ask for exactly these faults, starting the forwarder if need be. Returns what to `confirm`."""
        generation = uuid.uuid4().hex
        wanted = {"generation": generation, "routes": self._routes(), "faults": faults, **once}
        if self._answer().get("version") != __version__ and (other := self._forwarder.find()):
            processes.kill(other)  # a lab outlives an upgrade, and only this version knows these files
        write_whole(self._folder / "links.json", json.dumps(wanted))
        if process := self._forwarder.find():
            process.send_signal(signal.SIGHUP)
        else:
            command = processes.own_module(_MODULE, str(self._folder))
            self._forwarder.spawn(command, {"LC_ALL": "C.UTF-8"})
        return generation

    def confirm(self, generation: str) -> None:
        def pending() -> str | None:
            answer = self._answer()
            if answer.get("generation") != generation:
                if not self._forwarder.find():
                    raise LabError(
                        "the lab's port forwarder exited", *self._forwarder.log().splitlines()[-3:]
                    )
                return "no answer"
            if "error" in answer:
                raise LabError(
                    answer["error"], "another program took it: try again, or choose another --port"
                )
            return None

        wait_until("the lab's port forwarder", pending, 60, interval=0.01)

    def _answer(self) -> dict[str, Any]:
        applied = self._folder / "links.applied"
        return json.loads(applied.read_text(encoding="utf-8")) if applied.exists() else {}

    def _routes(self) -> list[dict[str, Any]]:
        """One for each port that has a private twin."""
        ports = self._blueprint.ports
        pem = str(self._folder / BROKER_PEM) if self._blueprint.spec.uses_tls else None
        elections = [
            (f"{LOOPBACK}:{own['election.private']}", f"{LOOPBACK}:{own['election']}")
            for own in ports.values()
            if "election" in own
        ]
        return [
            {
                "node": node.name,
                "id": node.id,
                "purpose": purpose,
                "host": self._blueprint.bind_host if purpose == "client" else LOOPBACK,
                "port": ports[node.name][purpose],
                "to": ports[node.name][f"{purpose}.private"],
                "rewrite": elections if purpose == "election" else [],
                "tls": pem if purpose == "client" else None,
            }
            for node in self._blueprint.spec.nodes
            for purpose in ports[node.name]
            if f"{purpose}.private" in ports[node.name]
        ]


def _order(rule: LinkRule) -> dict[str, Any]:
    return {**asdict(rule), "action": type(rule.action).__name__, **asdict(rule.action)}
