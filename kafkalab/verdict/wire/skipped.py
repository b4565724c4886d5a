"""A group has skipped a record when it committed past it, and none of its clients was ever sent it.

Counting starts where the group first began on the partition, so one that begins at the latest offset skips
nothing. Fetched is not processed: a record that the client got and dropped is beyond what the wire shows.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from kafkalab.history.wire_events import Committed, Fetched, Joined
from kafkalab.spec.views import Key
from kafkalab.verdict.wire.index import FinalLog, Wire


@dataclass(frozen=True)
class Skip:
    """With `shared`, another group may read there under the same client id, and its fetches may hide a skip."""

    group: str
    client: int
    key: Key
    offsets: Sequence[int]
    shared: bool


def skips(wire: Wire) -> Iterator[Skip]:
    """One for each partition on which a group committed, even if it skipped nothing."""
    fetches, commits = defaultdict(list), defaultdict(list)
    for fetched in wire.history.of(Fetched):
        fetches[fetched.topic, fetched.partition].append(fetched)
    for commit in wire.history.of(Committed):
        commits[commit.group, (commit.topic, commit.partition)].append(commit)
    members, readers = defaultdict(set), defaultdict(set)
    for joined in wire.history.of(Joined):
        members[joined.group].add(joined.client)
    for group, key in commits:
        readers[key].add(group)
    # Nothing tells where a group reads that never commits.
    anywhere = members.keys() - {group for group, _ in commits}
    fetching = {fetched.client for each in fetches.values() for fetched in each}
    for (group, key), made in commits.items():
        if log := wire.logs.get(key):
            # A fetch names no group. If no member fetches at all, any client's fetch may be theirs.
            fetchers = members[group] & fetching or fetching
            own = [fetched for fetched in fetches[key] if fetched.client in fetchers]
            clients = {fetched.client for fetched in own}
            shared = any(clients & members[other] for other in (readers[key] | anywhere) - {group})
            began = own[0].first if own and not shared else made[0].offset
            unfetched = list(_unfetched(log, own, began, made[-1].offset))
            yield Skip(group, made[-1].client, key, unfetched, shared)


def _unfetched(log: FinalLog, fetches: Sequence[Fetched], start: int, end: int) -> Iterator[int]:
    for first, reached in [*sorted((fetched.first, fetched.end) for fetched in fetches), (end, end)]:
        gap = log.offsets[bisect_left(log.offsets, start) : bisect_left(log.offsets, min(first, end))]
        yield from (offset for offset in gap if offset not in log.hidden)
        start = max(start, reached)
