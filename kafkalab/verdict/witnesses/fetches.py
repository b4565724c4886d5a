"""The readers that the tap saw, and what each was sent.

A group is due all from where it began to where it last committed, so one that begins at the latest offset skips
nothing. Clients in no such group are due all between their first fetch and their last. A share group must
acknowledge all from the first record that it acquired. A partition that the lab made in mid-run is due from its start.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from math import inf
from operator import attrgetter

import numpy as np

from kafkalab.history.events import Fault
from kafkalab.history.loading import History
from kafkalab.history.wire_events import KAFKAS_OWN, ClientSeen, Committed, Fetched, Joined, Shared, Undecoded
from kafkalab.spec.views import Key
from kafkalab.verdict.flow import OLDER, Column, Doubt, Reader, covered, offsets_of
from kafkalab.verdict.libraries import library_of
from kafkalab.verdict.witnesses.topics import Topics


class Fetches:
    def __init__(self, history: History, topics: Topics) -> None:
        self._history, self._topics = history, topics
        self._clients = {seen.client: seen for seen in history.of(ClientSeen)}
        deleted = topics.anew
        self._fetches: dict[Key, list[Fetched]] = defaultdict(list)
        self._commits: dict[Key, dict[str, list[Committed]]] = defaultdict(lambda: defaultdict(list))
        for fetched in history.of(Fetched):
            if fetched.t > deleted.get(fetched.topic, -inf) and fetched.topic not in KAFKAS_OWN:
                self._fetches[fetched.topic, fetched.partition].append(fetched)
        self._members: dict[str, set[int]] = defaultdict(set)
        for commit in history.of(Committed):
            self._members[commit.group].add(commit.client)
            if commit.t > topics.deleted.get(commit.topic, -inf) and commit.offset >= 0:
                self._commits[commit.topic, commit.partition][commit.group].append(commit)
        self._shared: dict[Key, dict[str, list[Shared]]] = defaultdict(lambda: defaultdict(list))
        for shared in history.of(Shared):
            if shared.t > deleted.get(shared.topic, -inf):
                self._shared[shared.topic, shared.partition][shared.group].append(shared)
        self._asked: dict[str, set[str]] = defaultdict(set)
        self._groups_of: dict[int, set[str]] = defaultdict(set)
        for joined in history.of(Joined):
            self._members[joined.group].add(joined.client)
            self._asked[joined.group].update(joined.topics)
            self._groups_of[joined.client].add(joined.group)
        self._unread = {
            e.client for e in history.of(Undecoded) if "Produce" not in e.what and "Share" not in e.what
        }
        self._fetching = {each.client for each in history.of(Fetched)} | self._unread - {None}
        self._committing = {each.group for each in history.of(Committed)}
        self._doubts: list[Doubt] = []
        # The topics in which a record of this run was due to a reader.
        self.consumed: frozenset[str] = frozenset()

    def readers(self) -> tuple[list[Reader], list[Doubt]]:
        found: list[Reader] = []
        for key in sorted({*self._fetches, *self._commits, *self._shared}):
            if key in self._topics.bounds:
                owing = [*self._groups(key), *self._share_groups(key), *self._loners(key)]
                found += (*owing, *self._dirty(key))
                if any((self._topics.state[reader.rows] < OLDER).any() for reader in owing):
                    self.consumed |= {key[0]}
            elif (
                self._commits[key]
                or self._shared[key]
                or any(each.first < each.end for each in self._fetches[key])
            ):
                self._doubts.append(Doubt("skipped", "unread", topic=key[0]))
        history = self._history
        if any(fault.instances and fault.verb.node == "killed" for fault in history.of(Fault)):
            self._doubts += (Doubt("skipped", "killed", topic=topic) for topic in sorted(self.consumed))
        if history.start.format < 3 and found and history.start.outcome.get("lost") != "none":
            self._doubts.append(Doubt("skipped", "no_epochs"))
        return found, self._doubts

    def _groups(self, key: Key) -> Iterator[Reader]:
        by_client = _by_client(self._fetches[key])
        for group, made in self._commits[key].items():
            # A fetch names no group. If no member fetches at all, any client's fetch may be theirs.
            fetchers = self._members[group] & self._fetching or self._fetching
            if fetchers & self._unread:
                continue
            clients = {client for client in fetchers if client is not None and client in by_client}
            own = sorted(
                (fetched for client in clients for fetched in by_client[client]), key=attrgetter("t")
            )
            others = {other for client in clients for other in self._groups_of[client]} - {group}
            if rivals := sorted(other for other in others if self._may_read(other, key)):
                self._doubts.append(Doubt("skipped", "shared_client", names=(group, *rivals), topic=key[0]))
            first = own[0].first if own and not rivals else made[0].offset
            yield self._reader(group, key, own, 0 if key in self._topics.created else first, made[-1].offset)

    def _share_groups(self, key: Key) -> Iterator[Reader]:
        for group, events in self._shared[key].items():
            first = 0 if key in self._topics.created else min(each.first for each in events)
            span = self._topics.rows(key, first, self._topics.bounds[key].until)
            done = ((each.first, each.end) for each in events if each.what == "acknowledged")
            given = covered(offsets_of(self._topics.spot[span]), done) & (self._topics.state[span] <= OLDER)
            rows = np.arange(span.start, span.stop, dtype=np.int32)
            yield Reader(group, rows, np.ones(len(rows), bool), given, client=events[-1].client)

    def _may_read(self, group: str, key: Key) -> bool:
        """One that never commits shows where it reads only by the offsets that it asks for."""
        if group in self._committing:
            return group in self._commits[key]
        return key[0] in self._asked[group] or not self._asked[group]

    def _loners(self, key: Key) -> Iterator[Reader]:
        """They are judged together, since a partition may pass from one to another.

        A service restores its own table from wherever its copy ends, and is not due what it wrote there itself.
        """
        grouped = {client for group in self._commits[key] for client in self._members[group]}
        own = [fetched for fetched in self._fetches[key] if fetched.client not in grouped]
        if not own or key[0] in self._topics.tables or self._unread & {fetched.client for fetched in own}:
            return
        first = 0 if key in self._topics.created and not grouped else own[0].first
        together = self._reader("", key, own, first, max(fetched.end for fetched in own))
        yield together
        apart = _by_client(own)
        for fetches in apart.values() if len(apart) > 1 else ():
            if not self._has_all(self._reader("", key, fetches, fetches[0].first, fetches[-1].end)):
                self._doubts.append(Doubt("skipped", "covered", topic=key[0]))
                return

    def _dirty(self, key: Key) -> Iterator[Reader]:
        """A broker sends aborted records to every client. These hand them on, and are due nothing."""
        for fetches in _by_client(
            each for each in self._fetches[key] if reads_aborted(each, self._clients)
        ).values():
            reader = self._reader("", key, fetches, fetches[0].first, max(each.end for each in fetches))
            yield Reader("", reader.rows, np.zeros_like(reader.due), reader.given, client=reader.client)

    def _has_all(self, reader: Reader) -> bool:
        return bool(np.all(reader.given, where=self._topics.state[reader.rows] < OLDER))

    def _reader(self, name: str, key: Key, fetches: Sequence[Fetched], first: int, end: int) -> Reader:
        span = self._topics.rows(key, first, end)
        offsets = offsets_of(self._topics.spot[span])
        epochs, given = self._topics.epochs(key, offsets), np.zeros(len(offsets), bool)
        for fetched in fetches:
            part = slice(*np.searchsorted(offsets, (fetched.first, fetched.end)))
            given[part] |= True if epochs is None or fetched.epoch is None else epochs[part] == fetched.epoch
        rows: Column = np.arange(span.start, span.stop, dtype=np.int32)
        if not all(reads_aborted(fetched, self._clients) for fetched in fetches):
            given &= self._topics.state[span] <= OLDER  # the client holds aborted records back
        return Reader(
            name, rows, np.ones(len(rows), bool), given, client=fetches[-1].client if fetches else None
        )


def _by_client(fetches: Iterable[Fetched]) -> dict[int, list[Fetched]]:
    found = defaultdict(list)
    for fetched in fetches:
        found[fetched.client].append(fetched)
    return found


def reads_aborted(fetched: Fetched, clients: dict[int, ClientSeen]) -> bool:
    seen = clients.get(fetched.client)
    return fetched.isolation == "read_uncommitted" or bool(seen and not library_of(seen).filters)
