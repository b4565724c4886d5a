"""Collecting the user's ids, and what their topics really hold, for the judge."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from kafkalab.errors import WaitTimeout
from kafkalab.history.events import FOREIGN, ClientIds
from kafkalab.run.client.ids import IdFile, id_reader
from kafkalab.run.client.options import ClientOptions
from kafkalab.run.client.signs import log_ends
from kafkalab.run.stage import Stage
from kafkalab.verdict.views import Key
from kafkalab.waiting import wait_until
from kafkalab.workload.reading import Record, read_to


class IdEvidence:
    """Only records written from now on count: older ones with the same ids would hide a loss."""

    def __init__(
        self,
        options: ClientOptions,
        stage: Stage,
        topics: Sequence[str],
        clients: dict[str, Any],
        folder: Path,
    ) -> None:
        self._options, self._stage, self._topics, self._clients = options, stage, topics, clients
        self._id_of = id_reader(options.id_from)
        self.acked = IdFile(options.acked or folder / "acked.txt")
        self.seen = IdFile(options.seen or folder / "seen.txt")
        self.starts = log_ends(stage, topics)
        self._due: list[str] = []
        if options.command:
            for name, file in (("acked", self.acked), ("seen", self.seen)):
                if file.size() and file.path.is_file():
                    shutil.move(file.path, folder / f"{name}.before.txt")
                    stage.note(
                        f"{file.path.name} held ids from before this run: they are in {name}.before.txt now"
                    )

    @property
    def has_acked(self) -> bool:
        return bool(self._options.acked or self.acked.path.exists())

    @property
    def has_seen(self) -> bool:
        return bool(self._options.seen or self.seen.path.exists())

    def await_seen(self, ready: dict[Key, int], ends: dict[Key, int], patience: float) -> None:
        """Due: all from the first record that their consumer processed, or from `ready`, up to `ends`."""
        seen = set(self.seen.ids(finished=False))
        begun: set[Key] = set()
        due = []
        for record, text in self._records(ends):
            key = (record.topic, record.partition)
            if text in seen:
                begun.add(key)
            if key in begun or record.offset >= ready.get(key, 0):
                due.append((record.topic, text))
        # Of several topics, their consumer need not read all.
        read = {topic for topic, text in due if text in seen} or set(self._topics)
        self._due = [text for topic, text in due if topic in read]
        with suppress(WaitTimeout):
            wanted = set(self._due)
            wait_until(
                "ids", lambda: None if wanted <= set(self.seen.ids(finished=False)) else "some", patience, 0.2
            )

    def collect(self, healed: dict[Key, int], *, finished: bool) -> tuple[ClientIds, bool]:
        """The ids, and whether the acknowledged ones reach past the last fault."""
        # The file first: whatever it lists was written before the ends are taken.
        acked = self.acked.ids(finished=finished) if self.has_acked else None
        seen = self.seen.ids(finished=finished) if self.has_seen else None
        stored, listed, reaches = [], set(acked or ()), False
        for record, text in self._records(log_ends(self._stage, self._topics)) if acked else ():
            if self._stage.tracker.id_of(record.value) == FOREIGN:
                stored.append(text)
                reaches |= text in listed and record.offset >= healed.get((record.topic, record.partition), 0)
        whole = reaches or listed.isdisjoint(stored)
        return ClientIds(self._stage.recorder.now(), acked, stored, seen, self._due), whole

    def _records(self, ends: dict[Key, int]) -> Iterator[tuple[Record, str]]:
        # An open transaction hides all that follows it until it ends, after a minute at most by default.
        for record in read_to(ends, self._clients, self._stage.lab.within + 60, self.starts):
            if (text := self._id_of(record)) is not None:
                yield record, text
