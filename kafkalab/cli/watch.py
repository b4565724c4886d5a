"""`kafkalab status --watch`. Drawing never waits for the cluster: threads ask, and it shows their last answers."""

import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from kafkalab.cli import status_view
from kafkalab.cli.terminal import Cell, aligned, ids, number, reader_left, say, spelled, styled
from kafkalab.errors import KafkalabError
from kafkalab.lab import status
from kafkalab.lab.live import LiveLab
from kafkalab.lab.status import NodeStatus, PartitionStatus, TopicStatus
from kafkalab.phrases import counted
from kafkalab.run.watch import Watch

Line = Sequence[Cell]
_FRAME = 0.25
_CHANGES = 5


def follow(lab: LiveLab, *, internal: bool) -> None:
    """In a pipe it prints the status once, and then a line for each change until the pipe is closed."""
    board = Board(lab, internal)
    try:
        if sys.stdout.isatty():
            _draw(board)
        else:
            status_view.show(lab, as_json=False, internal=internal)
            while not reader_left():
                for change in board.update():
                    say(change)
                time.sleep(_FRAME)
    finally:
        board.close()


def _draw(board: "Board") -> None:
    from rich.console import Console, Group
    from rich.live import Live
    from rich.text import Text

    def drawn(line: Line) -> Text:
        cells = ((spelled(text, sys.stdout), style) for text, style in map(styled, line))
        return Text.assemble(*cells, no_wrap=True, overflow="ellipsis")

    console = Console()
    with Live(console=console, screen=True, auto_refresh=False, redirect_stdout=False) as live:
        while True:
            board.update()
            live.update(Group(*map(drawn, board.lines(console.height))), refresh=True)
            time.sleep(_FRAME)


class Board:
    def __init__(self, lab: LiveLab, internal: bool) -> None:
        self._lab, self._internal = lab, internal
        self._watch = Watch(lab, None, lambda _: None, lambda t: t)
        self._nodes = status.node_statuses(lab, lab.runtime.processes.states())
        self._topics: tuple[TopicStatus, ...] = ()
        self._unlisted: tuple[TopicStatus, ...] = ()
        self._minimums: Mapping[str, int] = {}
        self._controller: str | None = None
        self._zookeeper_leader: str | None = None
        self._facts: dict[str, str] = {}
        self._changes: deque[str] = deque(maxlen=_CHANGES)
        self._gone: KafkalabError | None = None
        self._over = threading.Event()
        for work, interval in ((self._poll_nodes, 0.3), (self._poll_slowly, 2.0)):
            threading.Thread(target=self._repeat, args=(work, interval), daemon=True).start()

    def close(self) -> None:
        self._over.set()
        self._watch.close()

    def update(self) -> list[str]:
        """Take up the latest answers, and return what changed."""
        if self._gone:
            raise self._gone
        now = self._watch.situation()
        self._controller = now.controller
        # With no broker answering, the last word stands.
        if now.views:
            topics = status.topic_statuses(now.views, internal=True)
            self._unlisted = tuple(t for t in topics if t.name.startswith("__") and not self._internal)
            self._topics = tuple(t for t in topics if t not in self._unlisted)
        nodes = {node.name: ", ".join([node.state, *node.faults]) for node in self._nodes}
        if self._watch.controller_asked:
            nodes["active controller"] = now.controller or "none"
        partitions = {
            f"{topic.name}-{p.partition}": f"leader {status_view.leader(p)}, ISR {ids(p.isr)}"
            for topic in self._topics
            for p in topic.partitions
        }
        moved = self._changed(partitions)
        if len(moved) > 2:
            moved = [moved[0], f"and {len(moved) - 1:,} more partitions changed"]
        remarks = {
            topic: remark[0] if remark else f"The internal topic {topic} is healthy again."
            for topic, remark in self._remarks().items()
        }
        lines = [*self._changed(nodes), *moved]
        lines += [text for topic, text in remarks.items() if self._facts.get(f"topic {topic}", text) != text]
        self._facts = nodes | partitions | {f"topic {topic}": text for topic, text in remarks.items()}
        stamped = [f"{time.strftime('%H:%M:%S')}  {line}" for line in lines]
        self._changes.extend(stamped)
        return stamped

    def lines(self, height: int) -> list[Line]:
        head: list[Line] = [
            [(status_view.heading(self._lab), "bold")],
            *self._node_lines(max(4, height // 3)),
        ]
        if self._controller is None and self._watch.controller_asked:
            head.append([("no active controller: leaders and ISRs cannot change", "bold red")])
        head += [[remark] for remark in self._remarks().values() if remark]
        changes: list[Line] = [[line] for line in self._changes] or [["none yet"]]
        foot: list[Line] = [[], [("latest changes (Ctrl-C quits)", "dim")], *changes]
        return [*head, [], *self._partition_lines(max(3, height - len(head) - len(foot) - 1)), *foot]

    def _remarks(self) -> dict[str, tuple[str, str] | None]:
        down = status_view.down_brokers(self._nodes)
        return {
            topic.name: status_view.internal_remark(
                topic.name,
                [status_view.trouble(p, self._minimums.get(topic.name), down) for p in topic.partitions],
            )
            for topic in self._unlisted
        }

    def _changed(self, facts: Mapping[str, str]) -> list[str]:
        known = self._facts
        return [
            f"{name}: {known[name]} → {fact}" for name, fact in facts.items() if known.get(name, fact) != fact
        ]

    def _node_lines(self, room: int) -> list[list[Cell]]:
        def calm(node: NodeStatus) -> bool:
            return node.state == "running" and not node.faults and node.name != self._controller

        nodes = self._nodes if len(self._nodes) < room else sorted(self._nodes, key=calm)[: room - 2]
        lines = aligned(
            status_view.node_rows(nodes, self._controller, self._zookeeper_leader, self._lab.spec.phase)
        )
        if hidden := len(self._nodes) - len(nodes):
            lines.append([(f"… and {hidden} more nodes", "dim")])
        return lines

    def _partition_lines(self, room: int) -> list[Line]:
        down = status_view.down_brokers(self._nodes)
        found = [
            (status_view.trouble(p, self._minimums.get(topic.name), down), topic.name, p)
            for topic in self._topics
            for p in topic.partitions
        ]
        found.sort(key=lambda item: status_view.TROUBLES.index(item[0]))
        summary: list[Cell] = [counted(len(found), "partition")]
        for word in status_view.TROUBLES[:-1]:
            if count := sum(trouble == word for trouble, *_ in found):
                summary += [" · ", (f"{count:,} {word}", status_view.flagged(word)[1])]
        shown = found if len(found) <= room - 2 else found[: room - 3]
        rows: list[list[Cell]] = [["partition", "state", "leader", "ISR", "watermark", "lag by replica"]]
        for trouble, topic, p in shown:
            name = f"{topic if len(topic) <= 16 else topic[:15] + '…'}-{p.partition}"
            state = status_view.flagged(trouble) if trouble else "ok"
            rows.append([name, state, status_view.leader(p), ids(p.isr), number(p.high_watermark), _lags(p)])
        lines: list[Line] = [summary, *(aligned(rows) if shown else [])]
        if hidden := len(found) - len(shown):
            lines.append([(f"… and {hidden:,} more, none worse", "dim")])
        return lines

    def _repeat(self, work: Callable[[], None], interval: float) -> None:
        while not self._over.is_set():
            with suppress(KafkalabError):
                work()
            self._over.wait(interval)

    def _poll_nodes(self) -> None:
        try:
            self._lab.refresh()
        except KafkalabError as error:
            self._gone = error
        self._watch.follow_brokers()
        self._nodes = status.node_statuses(self._lab, self._lab.runtime.processes.states())

    def _poll_slowly(self) -> None:
        if self._lab.spec.uses_zookeeper:
            self._zookeeper_leader = self._lab.quorum({}).leader
        names = {topic for view in self._lab.views(None).values() for topic, _ in view.partitions}
        self._minimums = {**self._minimums, **self._lab.admin.min_isrs(names)}


def _lags(partition: PartitionStatus) -> str:
    """Records behind the leader; a question mark for a replica that does not answer."""
    ends = partition.log_ends
    ahead = ends.get(partition.leader or -1) or max(
        (end for end in ends.values() if end is not None), default=0
    )
    return " ".join(
        f"{replica}:{'?' if end is None else max(0, ahead - end)}" for replica, end in ends.items()
    )
