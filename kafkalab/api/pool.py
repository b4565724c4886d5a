"""Labs that tests take turns on."""

import inspect
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import fields
from pathlib import Path
from typing import Any, Self

from kafkalab.api.lab import Lab, cluster_options
from kafkalab.errors import KafkalabError, UsageError, suggest
from kafkalab.history import events
from kafkalab.lab import borrowing, lifecycle
from kafkalab.lab.blueprints import Hosting
from kafkalab.lab.live import LiveLab
from kafkalab.run.folders import new_folder
from kafkalab.run.watch import Watch
from kafkalab.spec.cluster import ClusterSpec

_SHOWN = 40
_HOSTING = {item.name for item in fields(Hosting)}


class Pool:
    def __init__(self) -> None:
        self._labs: dict[str, tuple[Lab, LiveLab]] = {}
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def lease(self, spec: Mapping[str, Any]) -> "Lease":
        """`spec` holds arguments of `Lab.start`. A lab that cannot be put back as it was is replaced."""
        known = [name for name in inspect.signature(Lab.start).parameters if name not in ("name", "progress")]
        if unknown := [name for name in spec if name not in known]:
            raise UsageError(f'the marker has no argument "{unknown[0]}"', suggest(unknown[0], known))
        hosting = Hosting(**{name: value for name, value in spec.items() if name in _HOSTING})
        options = cluster_options(**{name: value for name, value in spec.items() if name not in _HOSTING})
        wanted = options.spec()
        key = repr((wanted, hosting))
        if key in self._labs and not _reset(*self._labs[key], wanted):
            spoilt, _ = self._labs.pop(key)
            spoilt.down()
        if key not in self._labs:
            live, reaper = lifecycle.start_temporary(options, hosting, lambda _: None)
            self._labs[key] = self._cleanup.enter_context(Lab(live, reaper, owned=True)), live
        return Lease(*self._labs[key])


class Lease:
    """One test's turn, and what happened to the cluster in it. The test gets `lab`, which wraps `live`."""

    def __init__(self, lab: Lab, live: LiveLab) -> None:
        self.lab, self._live = lab, live
        self._began, zero = time.time(), time.monotonic()
        self._events: list[events.Event] = []
        self._watch = Watch(live, None, self._keep, lambda moment: moment - zero)

    def end(self) -> None:
        self._watch.close()

    def account(self, out: Path, title: str) -> str:
        """The changes so far, and where the nodes' logs were saved: the lab itself will not outlive pytest."""
        lines = self._changes()
        if len(lines) > _SHOWN:
            lines = [f"… {len(lines) - _SHOWN} earlier changes", *lines[-_SHOWN:]]
        try:
            troubled = [
                f"{node.name} is {', '.join([node.state, *node.faults])}"
                for node in self.lab.status().nodes
                if node.state != "running" or node.faults
            ]
            lines.append(f"now: {'; '.join(troubled) or 'every node runs'}")
            out.mkdir(parents=True, exist_ok=True)
            folder = new_folder(out, title)
            for node in self._live.spec.nodes:
                log = self._live.runtime.logs(node, since=self._began)
                (folder / f"{node.name}.log").write_text(log, encoding="utf-8")
            lines.append(f"logs: {folder}")
        except (KafkalabError, OSError) as error:
            lines.append(f"the logs could not be saved: {error}")
        return "\n".join(lines)

    def _keep(self, event: events.Event) -> None:
        if isinstance(event, events.Seen | events.Controller):
            self._events.append(event)

    def _changes(self) -> list[str]:
        """Each state once, when the first broker told of it. The others follow within moments."""
        lines, told = [], dict[tuple[str, int], list[object]]()
        reached: dict[tuple[int, str, int], int] = {}
        for event in list(self._events):
            if isinstance(event, events.Controller):
                lines.append(f"{event.t:6.1f} s  active controller: {event.node or 'none'}")
            elif isinstance(event, events.Seen) and not event.topic.startswith("__"):
                state, known = (event.leader, event.isr), told.setdefault((event.topic, event.partition), [])
                at = reached.get((event.broker, event.topic, event.partition), 0)
                if state not in known[at:]:
                    known.append(state)
                    leader = "none" if event.leader is None else self._live.spec.name_of(event.leader)
                    lines.append(
                        f"{event.t:6.1f} s  {event.topic}-{event.partition}: leader {leader}, ISR {list(event.isr)}"
                    )
                reached[event.broker, event.topic, event.partition] = known.index(state, at)
        return lines


def _reset(lab: Lab, live: LiveLab, wanted: ClusterSpec) -> bool:
    with suppress(KafkalabError):
        live.refresh()
        if live.spec == wanted and not live.state.configured:
            lab.heal()
            with suppress(borrowing.GroupInUse):  # a consumer that the last test left open
                borrowing.clear(live, "", patience=0)
            return True
    return False
