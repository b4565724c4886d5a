"""Recording, once the program has ended, the ids that it listed and what its topics really hold."""

import tempfile
from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from typing import Literal

import numpy as np

from kafkalab.cluster import logs
from kafkalab.cluster.wire import attempt
from kafkalab.errors import WaitTimeout
from kafkalab.history.service_events import Labels, Listed, ReadBack, Removed
from kafkalab.history.wire_events import Bounds, Stored
from kafkalab.phrases import one_line, printable
from kafkalab.spec.views import Key, newest
from kafkalab.system.contents import Log, read_log
from kafkalab.system.ids import IdFile, Numbers
from kafkalab.system.view import ClusterView, Mark
from kafkalab.system.witnesses.follower import Follower
from kafkalab.system.witnesses.lists import File
from kafkalab.system.witnesses.tap import Traffic
from kafkalab.verdict.evidence_text import quoted
from kafkalab.verdict.flow import Column, distinct, find, joined, repeats
from kafkalab.waiting import wait_until
from kafkalab.workload.records import Record

_AN_EVENT = 5000
# The text of an id is kept up to this length, and for this many ids.
_LONGEST_LABEL, MOST_LABELS = 200, 100_000
# Seconds for the markers of a transaction that has just ended.
_MARKERS = 3.0


class FinalRead:
    """`id_of` is None where the service neither lists nor names ids. `meet` is shown every record.

    The texts of all ids wait in a nameless file, until it is known which of them a report may need.
    """

    def __init__(
        self,
        view: ClusterView,
        follower: Follower,
        traffic: Traffic,
        numbers: Numbers,
        id_of: Callable[[Record], str | None] | None,
        meet: Callable[[Record], object] | None,
    ) -> None:
        self._view, self._follower, self._traffic, self._numbers = view, follower, traffic, numbers
        self._id_of, self._meet = id_of, meet
        self._stored: list[Column] = []
        # By partition: the offsets that a reader can get or could once, of those that `meet` was ever shown.
        self.kept: dict[Key, Column] = {}

    def record(
        self, files: Mapping[File, IdFile], starts: Mapping[Key, int], ready: Mark, until: Mark
    ) -> None:
        view, traffic = self._view, self._traffic
        with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace", newline="\n") as self._texts:
            # The files first: whatever they list was written before the ends are taken.
            listed = {
                name: np.fromiter(map(self._number, file.read_again()), np.int64)
                for name, file in files.items()
            }
            topics = sorted({*self._follower.topics(), *traffic.written, *traffic.read})
            for key in sorted(view.mark(topics).ends):
                began = 0 if key[0] in traffic.deleted else starts.get(key, 0)
                # An older record that its consumer read may have the id of one of this run.
                start = min(began, traffic.began.get(key, began)) if "seen" in files else began
                self._partition(key, start, began, ready, until)
            stored = np.sort(joined(self._stored))
            for name, file in files.items():
                listed[name] = self._list(name, file, listed[name], stored)
            if self._id_of:
                view.recorder.add(Labels(view.now(), self._labels(listed, stored)))
        view.recorder.add(ReadBack(view.now()))

    def _number(self, text: str | None) -> int:
        if number := self._numbers.of_text(text):
            self._texts.write(f"{number} {self._shown(text or '')}\n")
        return number

    def _shown(self, id: str) -> str:
        """It is masked before it is shortened, which could leave half a password."""
        start = id[: 4 * _LONGEST_LABEL]
        return one_line(self._view.mask.text(printable(start)) if self._view.mask else start)[:_LONGEST_LABEL]

    def _visit(self, record: Record) -> int:
        if self._meet:
            self._meet(record)
        return self._number(self._id_of(record)) if self._id_of else 0

    def _partition(self, key: Key, start: int, began: int, ready: Mark, until: Mark) -> None:
        view, end = self._view, self._readable_end(key)
        log = read_log(view.lab, key, start, end, self._visit if self._id_of or self._meet else None)
        hidden, still_open = sorted([*log.aborted, *log.open]), log.open
        for first in range(0, len(log.offsets), _AN_EVENT):
            part = slice(first, first + _AN_EVENT)
            offsets = log.offsets[part].tolist()
            unseen, opened = (
                each[bisect_left(each, offsets[0]) : bisect_left(each, offsets[-1] + 1)]
                for each in (hidden, still_open)
            )
            digests = list(map(self._numbers.of_digest, log.digests[part]))
            ids = log.ids[part].tolist() if self._id_of else []
            epochs = [] if first else [number for pair in log.epochs for number in pair]
            view.recorder.add(
                Stored(view.now(), *key, offsets, digests, unseen, open=opened, ids=ids, epochs=epochs)
            )
        self._stored.append(np.asarray(log.ids))
        compacted = "compact" in view.lab.admin.topic_settings(key[0])["cleanup.policy"]
        removed, missed = self._removed(key, log, began, end if compacted else log.start)
        if self._meet:
            self.kept[key] = np.setdiff1d(joined([log.offsets, removed]), hidden)
        bounds = Bounds(
            view.now(),
            key[0],
            key[1],
            log.start,
            end,
            compacted,
            log.start > began,
            missed=missed,
            transactional=self._transactional(log),
        )
        view.recorder.add(
            replace(bounds, began=began, ready=ready.ends.get(key, began), until=until.ends.get(key, began))
        )

    def _removed(self, key: Key, log: Log, began: int, reach: int) -> tuple[Column, int]:
        """Records what the cleanup took from below `reach`. Gives those offsets, and counts the ones never read."""
        if reach <= began:
            return joined([]), 0
        read, left = self._follower.since(key), np.asarray(log.offsets)
        gone = (read["offset"] < reach) & (find(left, read["offset"]) < 0)
        expired = gone & (read["offset"] < log.start)
        compacted = gone & ~expired & superseded(read)
        causes: dict[Literal["retention", "compaction"], Column] = {
            "retention": expired,
            "compaction": compacted,
        }
        for by, which in causes.items():
            theirs = read[which & read["theirs"]]
            self._stored.append(theirs["id"])
            for part in np.split(theirs, range(_AN_EVENT, len(theirs), _AN_EVENT)) if len(theirs) else ():
                ids = part["id"].tolist() if self._id_of else [0] * len(part)
                self._view.recorder.add(Removed(self._view.now(), *key, by, part["offset"].tolist(), ids))
        known = distinct(joined([read["offset"], left, log.markers]))
        return read["offset"][expired | compacted], holes(
            known, began, reach, transactional=self._transactional(log)
        )

    def _transactional(self, log: Log) -> bool:
        return bool(log.markers) or self._traffic.transactional

    def _readable_end(self, key: Key) -> int:
        """The leader's log end, once the high watermark has passed it. An acks=1 write is acknowledged sooner."""
        lab, end = self._view.lab, None

        def hidden() -> str | None:
            nonlocal end
            seen = newest(lab.views([key[0]]).values(), key)
            if seen is None or seen.log_end is None or seen.high_watermark is None:
                return "it has no leader"
            end = seen.log_end if end is None else end
            return None if seen.high_watermark >= end else f"its high watermark is {seen.high_watermark}"

        def require_stable() -> None:
            with lab.admin.connect(self._view.leader(key)) as connection:
                still_open[:] = logs.open_transactions(connection, key)

        still_open: list[int] = []
        with suppress(WaitTimeout):  # one that stays open is recorded as such
            wait_until(
                "markers", lambda: attempt(require_stable) or ("open" if still_open else None), _MARKERS, 0.1
            )
        wait_until(f"the end of partition {key[1]} of {key[0]}", hidden, lab.within)
        return end or 0

    def _list(self, name: File, file: IdFile, ids: Column, stored: Column) -> Column:
        """A last line with no end counts only if a record is left for it. Else its writer was cut short."""
        view, last = self._view, self._number(file.rest or None)
        if last and (stored == last).sum() > (ids == last).sum():
            ids = np.append(ids, last)
        elif last:
            view.note(
                f"the last line of {file.path.name} has no end, so {quoted(self._shown(file.rest))} was ignored"
            )
        # Its writer may have begun it again, and need not have listed anew what it had.
        erased = file.erased[find(np.sort(ids), file.erased) < 0]
        for start in range(0, len(erased), _AN_EVENT):
            view.recorder.add(Listed(0, name, erased[start : start + _AN_EVENT].tolist()))
        growth = [(t, max(before - file.skipped, 0)) for t, before in file.growth] or [(view.now(), 0)]
        for (t, first), (_, end) in pairwise([*growth, (0, len(ids))]):
            for start in range(first, max(end, first + 1), _AN_EVENT):
                view.recorder.add(Listed(t, name, ids[start : min(start + _AN_EVENT, end)].tolist()))
        return joined([erased, ids]) if len(erased) else ids

    def _theirs(self) -> Iterable[Column]:
        """The first ids of the service's own, on a topic that it may share with the lab."""
        logs = map(self._follower.since, self._follower.partitions())
        return (log["id"][log["theirs"]][:3] for log in logs)

    def _labels(self, listed: Mapping[File, Column], stored: Column) -> dict[int, str]:
        """Of the ids that are repeated, or in one place and not in another, and of a few more as examples."""
        lists = {name: np.sort(ids) for name, ids in listed.items()}
        odd = [*(ids[:3] for ids in (*listed.values(), *self._stored)), *self._theirs()]
        odd += [lists["acked"][find(stored, lists["acked"]) < 0]] if "acked" in lists else []
        odd += (repeats(ids) for ids in (stored, *lists.values()))
        odd += [stored[find(lists["seen"], stored) < 0]] if "seen" in lists else []
        wanted = set(joined(each[:MOST_LABELS] for each in odd)[:MOST_LABELS].tolist())
        self._texts.seek(0)
        lines: Iterable[tuple[str, str, str]] = (line[:-1].partition(" ") for line in self._texts)
        return {int(number): text for number, _, text in lines if int(number) in wanted}


def superseded(read: Column) -> Column:
    """Compaction empties an offset only for a tombstone, or when a later record has the same key."""
    last = len(read) - 1 - np.unique(read["key"][::-1], return_index=True)[1]
    found = np.ones(len(read), bool)
    found[last] = read["tombstone"][last]
    return found


def holes(known: Column, start: int, end: int, *, transactional: bool) -> int:
    """How many offsets from `start` to `end` are not among these sorted ones. A single one may have been a marker."""
    inside = known[(start <= known) & (known < end)]
    gaps = np.diff(joined([[start - 1], inside, [max(start, end)]])) - 1
    return int(gaps[gaps > transactional].sum())
