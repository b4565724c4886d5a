"""What a run's history tells of the service, and so of the scenarios that can test it."""

from dataclasses import dataclass

from kafkalab.history.loading import History
from kafkalab.history.service_events import Listed
from kafkalab.history.wire_events import ClientSeen, Fetched, Joined, Produced, Shared
from kafkalab.system.description import Description


@dataclass(frozen=True)
class Watched:
    """`members` are the names of the processes that are in a consumer group.

    With `apart`, it ran as several instances of which no two were in one group.
    """

    tapped: bool
    members: tuple[str, ...]
    transactional: bool
    reads: bool
    reads_the_labs_topic: bool
    lists_what_it_read: bool
    apart: bool


def watched(history: History, described: Description) -> Watched:
    instances = {seen.client: seen.instance or 1 for seen in history.of(ClientSeen)}
    joined = {(each.group, instances[each.client]) for each in history.of(Joined)}
    numbers, fetched = {number for _, number in joined}, {each.topic for each in history.of(Fetched)}
    return Watched(
        tapped=bool(history.of(Produced) or fetched or history.of(Shared)),
        members=tuple(each.name for each in described.processes if numbers & {*described.numbers(each.name)}),
        transactional=any(sent.transactional for sent in history.of(Produced)),
        reads=bool(fetched or history.of(Shared)),
        reads_the_labs_topic=history.start.topic in fetched,
        lists_what_it_read=any(each.file == "seen" for each in history.of(Listed)),
        apart=len(numbers) > 1 and len(joined) == len({group for group, _ in joined}),
    )
