"""What happened to some records, and the events in which each witness would tell of it."""

from dataclasses import dataclass, field, replace

from kafkalab.history.events import ClientInfo, End, Fault, Phase, Settled, Transaction
from kafkalab.history.service_events import (
    Awaited,
    Habit,
    Input,
    Inputs,
    Labels,
    Learnt,
    Listed,
    ReadBack,
    Yield,
)
from kafkalab.history.wire_events import (
    Bounds,
    ClientSeen,
    Committed,
    Ended,
    Fetched,
    Joined,
    Produced,
    Stored,
)
from kafkalab.scenario.resolved import ProducerPlan
from kafkalab.verdict.judge import judge
from tests.history.building import ALL, history, leader_kill, read, start, step, write

JAVA = ClientSeen(0.1, 0, "orders", "apache-kafka-java", "4.3.2")
WRITES, COMMITS = Habit("writes", "orders"), Habit("commits", "billing", "orders")
HEALED = Awaited(9.5, 9.1, "healed", 180)


def service(*events, habits=(WRITES,), **described):
    """A sound run of the lab's, beside a service that recovered and was read back."""
    client = replace(ClientInfo(("./service",), (), (), "value"), **described)
    return [*leader_kill(client=client), Learnt(1.9, habits), HEALED, ReadBack(10.4), *events]


def judged(*events, **described):
    return judge(history(service(*events, **described)))


def wrote(ids, offset=None, outcome="acknowledged", t=3.0, turn=None, **changes):
    """An idempotent producer's attempt. Its turns are its ids, unless they begin at `turn`."""
    ids = list(ids)
    offsets = [] if offset is None else list(range(offset, offset + len(ids)))
    turns = [n for id in ids for n in (id, 1)] if turn is None else [turn, len(ids)]
    plain = Produced(t, 0, 1, "orders", 0, "all", True, False, outcome, ids, offsets, producer=7, turns=turns)
    return replace(plain, **changes)


def fetched(first, end, t=None, **changes):
    return replace(Fetched(t or 1 + first / 100, 0, "orders", 0, first, end, "read_committed"), **changes)


def committed(offset, group="billing"):
    return [Joined(0.2, 0, group), Committed(5 + offset / 100, 0, group, "orders", 0, offset, False)]


def stored(log, hidden=(), ids=False, epochs=(0, 0), topic="orders", open=(), **bounds):
    """`log` has the id at each offset, or None."""
    kept = {offset: id for offset, id in enumerate(log) if id is not None}
    values = list(kept.values())
    part = Stored(
        10.0, topic, 0, list(kept), values, hidden, open=open, ids=values if ids else (), epochs=epochs
    )
    return [part, replace(Bounds(10.0, topic, 0, 0, len(log), False, until=len(log)), **bounds)]


def listed(file, ids):
    return [Listed(5.0, file, list(ids)), Labels(10.1, {id: f"id-{id}" for id in ids})]


@dataclass
class Story:
    """Record n is sent nth, and `acknowledged` at an offset. `log` has the record at each offset.

    The reader passes over the offsets in `unread`. `transactions` has the records and outcome of each.
    """

    log: list
    acknowledged: dict
    retried: list = field(default_factory=list)
    unread: list = field(default_factory=list)
    aborted: list = field(default_factory=list)
    transactions: list = field(default_factory=list)

    @classmethod
    def sound(cls, count):
        return cls(list(range(1, count + 1)), {n: n - 1 for n in range(1, count + 1)})

    @property
    def visible(self):
        return {offset: id for offset, id in enumerate(self.log) if offset not in self.aborted}

    @property
    def given(self):
        return {offset: id for offset, id in self.visible.items() if offset not in self.unread}

    def transaction(self, id):
        return next((n for n, (ids, _) in enumerate(self.transactions) if id in ids), None)

    def promised(self):
        withdrawn = {id for ids, outcome in self.transactions if outcome != "committed" for id in ids}
        return [id for id in self.acknowledged if id not in withdrawn]


def by_workload(story):
    """The lab's records 1000 to 1002 show that it wrote before the fault, during it, and after it."""
    own = [
        write(t, id, partition=1, offset=n)
        for n, (t, id) in enumerate([(1.0, 1000), (3.0, 1001), (9.2, 1002)])
    ]
    outcome = {"aborted_read": "none", "torn": "none"} if story.transactions else {}
    first = start(producer=ProducerPlan(transactional=bool(outcome)), outcome=outcome)
    lenient = dict.fromkeys({"aborted_read", "lost_commit"} & first.outcome.keys(), "any")
    lenient |= {"aborted_read": "none"} if any(told == "aborted" for _, told in story.transactions) else {}
    return [
        replace(first, outcome={**first.outcome, **lenient}),
        Fault(2.0, "kill", ("broker-1",)),
        step(3.0, "failover"),
        *own,
        *(read(t, source, [1000, 1001, 1002], 0, 1) for t, source in ((9.4, "group"), (10.0, "final"))),
        *(write(3 + id / 100, id, offset=offset) for id, offset in story.acknowledged.items()),
        *(Transaction(5.0, n, 3.0, told, 1, ids) for n, (ids, told) in enumerate(story.transactions)),
        *(read(7.0, "group", [id], offset) for offset, id in story.given.items()),
        *(read(10.0, "final", [id], offset) for offset, id in story.visible.items()),
        *(Settled(9.5, partition, 3, dict.fromkeys(ALL, 3)) for partition in (0, 1)),
        *(Phase(8.0, "healing"), Phase(9.0, "recovered"), Phase(10.5, "read"), End(11.0)),
    ]


def by_tap(story):
    def attempt(id, offset, outcome, t):
        number = story.transaction(id)
        return wrote([id], offset, outcome, t, transaction=number, transactional=number is not None)

    return [
        JAVA,
        *(attempt(id, None, "unanswered", 2.5) for id in story.retried),
        *(attempt(id, offset, "acknowledged", 3 + offset / 100) for id, offset in story.acknowledged.items()),
        *(Ended(5.0, 0, number, told) for number, (_, told) in enumerate(story.transactions)),
        fetched(0, 0),
        *(fetched(offset, offset + 1) for offset in range(len(story.log)) if offset not in story.unread),
        *committed(len(story.log)),
    ]


def by_ids(story):
    return [*listed("acked", story.promised()), *listed("seen", story.given.values())]


def by_feeder(story):
    """The records are the outputs of a pipeline, and the reader's list is what it made of its inputs."""
    outputs = list(story.given.values())
    found = [
        Input(str(id), 0, id, 3.0, 1, (outputs.count(id),), (int(id in outputs),)) for id in story.promised()
    ]
    return [Inputs(10.3, [Yield(("orders",), 1, 1)], found)]


WITNESSES = {"tap": by_tap, "ids": by_ids, "feeder": by_feeder}


def told_by(story, witnesses, **described):
    """The history of a service, as these witnesses saw it."""
    described |= {"input": "requests", "outputs": ("orders",)} if "feeder" in witnesses else {}
    events = [event for name in witnesses for event in WITNESSES[name](story)]
    log = stored(story.log, story.aborted, ids="ids" in witnesses)
    return service(*events, *log, habits=(WRITES, COMMITS), **described)
