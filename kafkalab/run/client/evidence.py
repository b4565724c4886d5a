"""Collecting the user's ids, and what their topics really hold, for the judge."""

import shutil
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from kafkalab.history.events import ClientCheck, ClientIds
from kafkalab.run.client.following import Entry, Follower
from kafkalab.run.client.ids import IdFile
from kafkalab.run.client.options import ClientOptions
from kafkalab.run.client.signs import Mark, mark_now
from kafkalab.run.client.tapping import Traffic
from kafkalab.run.context import RunContext
from kafkalab.run.final_read import first_offsets
from kafkalab.spec.views import Key
from kafkalab.verdict.evidence_text import quoted
from kafkalab.verdict.service.phrasing import UNIQUE_IDS
from kafkalab.workload.records import read_to

Logs = Mapping[Key, Sequence[Entry]]


class ReadBack(NamedTuple):
    """What their topics hold now, and by topic what the lab read along before Kafka's cleanup removed it.

    `missed` counts the offsets that were removed before the lab could read them.
    """

    logs: Logs
    compacted: list[tuple[str, Entry]]
    expired: list[tuple[str, Entry]]
    missed: int

    def entries(self) -> list[tuple[str, Entry]]:
        stored = ((key[0], entry) for key, log in self.logs.items() for entry in log)
        return [*stored, *self.compacted, *self.expired]


class IdEvidence:
    """Only records written from now on count: older ones with the same ids would hide a loss."""

    def __init__(
        self,
        options: ClientOptions,
        context: RunContext,
        follower: Follower,
        traffic: Traffic,
        clients: dict[str, Any],
        folder: Path,
    ) -> None:
        self._options, self._context, self._follower, self._clients = options, context, follower, clients
        self._traffic = traffic
        self.acked = IdFile(options.acked or folder / "acked.txt")
        self.seen = IdFile(options.seen or folder / "seen.txt")
        if options.command:
            for name, file in (("acked", self.acked), ("seen", self.seen)):
                if file.size() and file.path.is_file():
                    shutil.move(file.path, folder / f"{name}.before.txt")
                    context.note(
                        f"{file.path.name} held ids from before this run: they are in {name}.before.txt now"
                    )

    @property
    def has_acked(self) -> bool:
        return bool(self._options.acked or self.acked.path.exists())

    @property
    def has_seen(self) -> bool:
        return bool(self._options.seen or self.seen.path.exists())

    def lists_after(self, mark: Mark) -> bool:
        """Whether the acknowledged ids reach past the mark. If they match no record, the judge will say that."""
        listed, follower = set(self.acked.read().ids), self._follower
        later = (entry.id for key in follower.partitions() for entry in mark.after(follower, key))
        ever = (entry.id for key in follower.partitions() for entry in follower.since(key))
        return not listed.isdisjoint(later) or (bool(listed) and listed.isdisjoint(ever))

    def all_seen(self, ready: Mark, until: Mark) -> bool:
        logs = {key: list(self._follower.since(key)) for key in self._follower.partitions()}
        seen = self.seen.read().ids
        return set(self._owed(logs, seen, ready, until)[0]) <= set(seen)

    def read_back(self) -> ReadBack:
        context, follower = self._context, self._follower
        logs: dict[Key, list[Entry]] = defaultdict(list)
        ends = mark_now(context, follower.topics()).ends
        # An open transaction hides all that follows it until it ends, after a minute at most by default.
        for record in read_to(ends, self._clients, context.lab.within + 60, follower.starts):
            logs[record.topic, record.partition].append(follower.entry(record))
        return self._with_removed(logs, ends)

    def collect(self, ready: Mark, until: Mark) -> ClientIds:
        """Their consumer is due what was written between these marks."""
        context, follower, options = self._context, self._follower, self._options
        # The files first: whatever they list was written before the ends are taken.
        acked = self.acked.read() if self.has_acked else None
        seen = self.seen.read() if self.has_seen else None
        written = sum(entry.theirs for key in follower.partitions() for entry in follower.since(key))
        # A pipeline's outputs may rightly share an id, and are counted by input.
        if acked is None and seen is None and (options.id_from is None or options.input):
            return ClientIds(context.recorder.now(), None, (), written=written)
        logs, by_compaction, by_retention, missed = self.read_back()
        compacted, expired = [entry for _, entry in by_compaction], [entry for _, entry in by_retention]
        stored = [entry for log in logs.values() for entry in log]
        theirs = [entry for entry in [*stored, *compacted, *expired] if entry.theirs]
        copies = Counter(_ids([*stored, *compacted, *expired]))
        files = [
            None if lines is None else [*lines.ids, *self._last_line(file, lines.ids, lines.rest, copies)]
            for file, lines in ((self.acked, acked), (self.seen, seen))
        ]
        due, optional = self._owed(logs, files[1], ready, until) if files[1] is not None else ([], [])
        if due:
            self._note_older_ids(set(due))
        return ClientIds(
            context.recorder.now(),
            files[0],
            _ids([entry for entry in stored if entry.theirs]),
            files[1],
            due,
            written=len(theirs),
            compacted=_ids([entry for entry in compacted if entry.theirs]),
            expired=_ids([entry for entry in expired if entry.theirs]),
            nameless=sum(entry.id is None for entry in theirs),
            missed=missed,
            optional=optional,
        )

    def _note_older_ids(self, due: set[str]) -> None:
        """A program that counts its ids from 1 at each start gives this run's to older records too."""
        context, follower, began = self._context, self._follower, self._traffic.began
        ends = {key: follower.starts.get(key, 0) for key in follower.partitions() if key in began}
        older = {
            follower.entry(record).id for record in read_to(ends, self._clients, context.lab.within, began)
        }
        if again := due.intersection(older):
            text = (
                f"your consumer also fetched records from before this run, with ids that came again, such as "
                f"{quoted(min(again))}. One of those could stand in for a skipped record: {UNIQUE_IDS}"
            )
            context.recorder.add(
                ClientCheck(context.recorder.now(), "skips of some records", "unchecked", text)
            )

    def _owed(self, logs: Logs, seen: Sequence[str], ready: Mark, until: Mark) -> tuple[list[str], list[str]]:
        """What a pipeline writes may carry the ids of what it reads, and is not owed."""
        read = self._traffic.read
        return owed(
            {key: log for key, log in logs.items() if not read or key[0] in read},
            seen,
            ready.ends,
            until.ends,
        )

    def _last_line(self, file: IdFile, ids: Sequence[str], rest: str, copies: Counter[str]) -> list[str]:
        """A last line with no end counts only if a record is left for it. Else its writer was cut short."""
        if rest and copies[rest] > ids.count(rest):
            return [rest]
        if rest:
            self._context.note(f"the last line of {file.path.name} has no end, so {quoted(rest)} was ignored")
        return []

    def _with_removed(self, logs: Logs, ends: Mapping[Key, int]) -> ReadBack:
        compacted, expired, missed = list[tuple[str, Entry]](), list[tuple[str, Entry]](), 0
        for topic in self._follower.topics():
            if all(key[0] != topic for key in ends):  # the service has deleted it
                for key in self._follower.partitions(topic):
                    expired += ((topic, entry) for entry in self._follower.since(key))
                continue
            compacts = "compact" in self._context.lab.admin.topic_settings(topic)["cleanup.policy"]
            for key, first in first_offsets(self._context, topic).items():
                read = [entry for entry in self._follower.since(key) if entry.offset < ends.get(key, 0)]
                left = logs.get(key, ())
                expired += ((topic, entry) for entry in aged_out(read, left, first))
                compacted += ((topic, entry) for entry in compacted_away(read, left, first) if compacts)
                offsets = sorted({entry.offset for entry in [*read, *left]})
                reach = ends.get(key, 0) if compacts else first
                missed += holes(offsets, self._follower.starts.get(key, 0), reach)
        return ReadBack(logs, compacted, expired, missed)


def aged_out(read: Sequence[Entry], left: Sequence[Entry], first: int) -> list[Entry]:
    """Of the records that were `read` along, those below the log's `first` offset that are not `left` in it."""
    offsets = {entry.offset for entry in left}
    return [entry for entry in read if entry.offset < first and entry.offset not in offsets]


def compacted_away(read: Sequence[Entry], left: Sequence[Entry], first: int) -> list[Entry]:
    """Compaction empties an offset, and only for a tombstone or when a later record has the same key."""
    offsets = {entry.offset for entry in left}
    latest = {entry.key: entry.offset for entry in sorted([*read, *left], key=lambda entry: entry.offset)}
    gone = (entry for entry in read if entry.offset >= first and entry.offset not in offsets)
    return [entry for entry in gone if entry.tombstone or latest[entry.key] > entry.offset]


def holes(offsets: Sequence[int], start: int, end: int) -> int:
    """How many offsets from `start` to `end` are not among these sorted ones."""
    bounds = [start - 1, *(offset for offset in offsets if start <= offset < end), max(start, end)]
    return sum(later - earlier - 1 for earlier, later in pairwise(bounds))


def owed(
    logs: Logs, seen: Sequence[str], ready: Mapping[Key, int], until: Mapping[Key, int]
) -> tuple[list[str], list[str]]:
    """The ids that a consumer had to process, and those before and after them that it seems to have reached.

    It had to begin at `ready`, or at an earlier record that it surely processed, and to go on up to `until`.
    """
    named = {key: [entry for entry in log if entry.id is not None] for key, log in logs.items()}
    processed, copies = Counter(seen), Counter(_ids([entry for log in named.values() for entry in log]))
    # Of several topics, it need not read all.
    read = {key[0] for key, log in named.items() if any(entry.id in processed for entry in log)}
    unlisted = copies - processed

    def reached(inwards: Sequence[Entry]) -> Iterator[Entry]:
        """From the outside in, records whose ids are short of listings are ones that it never got to."""
        for position, entry in enumerate(inwards):
            if not unlisted[entry.id or ""]:
                return iter(inwards[position:])
            unlisted[entry.id or ""] -= 1
        return iter(())

    due: list[Entry] = []
    optional: list[Entry] = []
    for key, log in named.items():
        if not read or key[0] in read:
            sure = (entry.offset for entry in log if entry.id in processed and copies[entry.id or ""] == 1)
            first, end = min(next(sure, ready.get(key, 0)), ready.get(key, 0)), until.get(key, 0)
            due += [entry for entry in log if first <= entry.offset < end]
            optional += reached([entry for entry in reversed(log) if entry.offset >= max(first, end)])
            optional += reached([entry for entry in log if entry.offset < first])
    return _ids(due), _ids(optional)


def _ids(entries: Sequence[Entry]) -> list[str]:
    return [entry.id for entry in entries if entry.id is not None]
