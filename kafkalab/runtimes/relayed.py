"""The forwarder of a cluster that kafkalab did not make, and the relay that stands behind it."""

import json
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import IO

from kafkalab import __version__, processes
from kafkalab.errors import LabError
from kafkalab.faults.effects import LinkRule
from kafkalab.paths import write_whole
from kafkalab.runtimes.credentials import FOLDER
from kafkalab.runtimes.forwarded import ForwardedLinks
from kafkalab.runtimes.protocol import Blueprint
from kafkalab.runtimes.tracked import Tracked
from kafkalab.waiting import wait_until

# In the lab's folder.
ORDERS, USERS, PULSE, LOSSES, REFUSAL = (
    f"relay.{each}" for each in ("json", "users", "pulse", "losses", "refusal")
)
TLS = f"{FOLDER}/relay.json"
# Seconds with no pulse after which the cluster counts as out of reach.
SILENCE = 10.0


class RelayedLinks(ForwardedLinks):
    def __init__(self, blueprint: Blueprint, folder: Path) -> None:
        super().__init__(blueprint, folder)
        self._relay = Tracked(folder / "relay", blueprint.token)

    def working(self) -> bool:
        _using(self._folder / USERS, self._blueprint.token)
        return self._relays() and super().working()

    def hold(self, rules: Sequence[LinkRule], before: Sequence[LinkRule] = ()) -> None:
        """The faults that `carry` was given stay, since the cluster's links are broken elsewhere."""
        self._start_relay()
        self.confirm(self.request(self.held()))

    def carry(self, rules: Sequence[LinkRule]) -> None:
        self._start_relay()
        super().hold(rules)

    def end(self) -> None:
        processes.kill_marked(self._blueprint.token)
        self.forget()

    def lost_touch(self, since: float) -> str | None:
        with suppress(FileNotFoundError):
            for line in (self._folder / LOSSES).read_text(encoding="utf-8").splitlines():
                if (loss := json.loads(line))["at"] >= since:
                    return str(loss["why"])
            if time.time() - (self._folder / PULSE).stat().st_mtime < SILENCE:
                return None
        return "its relay has fallen silent"

    def _relays(self) -> bool:
        with suppress(FileNotFoundError):
            current = (self._folder / ORDERS).read_text(encoding="utf-8") == self._orders()
            return current and (self._folder / PULSE).exists() and bool(self._relay.find())
        return False

    def _start_relay(self) -> None:
        _using(self._folder / USERS, self._blueprint.token)
        if self._relays():
            return
        if old := self._relay.find():
            processes.kill(old)
        for name in (PULSE, REFUSAL):
            (self._folder / name).unlink(missing_ok=True)
        write_whole(self._folder / ORDERS, self._orders())
        command = processes.own_module("kafkalab.runtimes.relay", str(self._folder), self._blueprint.token)
        # The Kubernetes client puts a kubeconfig's key into a temporary file, which SIGKILL would leave behind.
        (private := self._folder / FOLDER).mkdir(mode=0o700, exist_ok=True)
        self._relay.spawn(command, {"TMPDIR": str(private)})

        def silent() -> str | None:
            if not self._relay.find():
                raise LabError("the relay to your brokers exited", *self._relay.log().splitlines()[-1:])
            return None if (self._folder / PULSE).exists() else "it has not started"

        wait_until("the relay to your brokers", silent, 60, 0.02)

    def _orders(self) -> str:
        """A client that came through the forwarder is told the forwarder's ports, and an observer the relay's own."""
        blueprint = self._blueprint
        kinds = {"client": "client.private"} | ({"observer": "observer"} if blueprint.kubernetes else {})
        brokers = [
            {
                "node": node.name,
                "id": node.id,
                "address": blueprint.address(node.name, "observer"),
                "told": {kind: blueprint.ports[node.name][kind] for kind in kinds},
                "listen": {kind: blueprint.ports[node.name][purpose] for kind, purpose in kinds.items()},
            }
            for node in blueprint.spec.brokers
        ]
        place = blueprint.kubernetes and asdict(blueprint.kubernetes)
        return json.dumps(
            {"version": __version__, "kubernetes": place, "kinds": list(kinds), "brokers": brokers}
        )


def note_loss(folder: Path, why: str) -> None:
    """From now on, a run that is under way can have no verdict."""
    with (folder / LOSSES).open("a", encoding="utf-8") as file:
        print(json.dumps({"at": time.time(), "why": why}), file=file)


@cache
def _using(file: Path, token: str) -> IO[str]:
    """The lock lasts as long as this process. A lab of the same name with another token has a new file."""
    import fcntl

    fcntl.flock(users := file.open("a"), fcntl.LOCK_SH)
    return users
