"""What a run's history tells of the service, and so of the scenarios that can test it."""

from dataclasses import dataclass

from kafkalab.history.loading import History
from kafkalab.history.service_events import Listed
from kafkalab.history.wire_events import Asked, ClientSeen, Fetched, Joined, Produced, Shared
from kafkalab.system.description import Description


@dataclass(frozen=True)
class Watched:
    """`members` are the names of the processes that are known to be in a consumer group.

    `together` and `apart` say whether several instances were in one group, or each in a group of its own.
    """

    tapped: bool
    in_a_group: bool
    members: tuple[str, ...]
    transactional: bool
    reads: bool
    reads_the_labs_topic: bool
    lists_what_it_read: bool
    together: bool
    apart: bool


def watched(history: History, described: Description) -> Watched:
    alone = 1 if described.instances == 1 else None
    instances = {seen.client: seen.instance or alone for seen in history.of(ClientSeen)}
    # A consumer that assigns its own partitions may name a group too, but sends it no heartbeat.
    beating = {each.client for each in history.of(Asked) if each.about == "group"}
    joined = {(each.group, instances[each.client]) for each in history.of(Joined) if each.client in beating}
    together = len(joined) > len({group for group, _ in joined})
    numbers, fetched = {number for _, number in joined}, {each.topic for each in history.of(Fetched)}
    return Watched(
        tapped=bool(history.of(Produced) or fetched or history.of(Shared)),
        in_a_group=bool(joined),
        members=tuple(each.name for each in described.processes if numbers & {*described.numbers(each.name)}),
        transactional=any(sent.transactional for sent in history.of(Produced)),
        reads=bool(fetched or history.of(Shared)),
        reads_the_labs_topic=history.start.topic in fetched,
        lists_what_it_read=any(each.file == "seen" for each in history.of(Listed)),
        together=together,
        apart=len(numbers) > 1 and not together,
    )
