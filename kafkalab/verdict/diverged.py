"""A partition has diverged when its replicas' logs differ after all was healed and quiet.

They differ if they end at different offsets, or if the digests of their records do. Replicas that agree prove
nothing while another one could not be asked.
"""

from kafkalab.history.events import Settled
from kafkalab.history.loading import History
from kafkalab.verdict.evidence_text import capped, numbered, were
from kafkalab.verdict.explanations.workload import Finding


def _partitions(history: History) -> set[int]:
    """Those of the lab's topic that the history speaks of."""
    written = set(history.writes.columns["partition"][history.writes.ended("acknowledged")].tolist())
    return (
        written | {read.partition for read in history.reads} | {end.partition for end in history.of(Settled)}
    )


def diverged(history: History) -> Finding:
    ends = {event.partition: event for event in history.of(Settled)}

    def line(partition: int) -> str:
        end = ends.get(partition)
        each = (
            (_replica(history.broker_name(broker), end, broker) for broker in sorted(end.log_ends))
            if end
            else ()
        )
        return f"partition {partition}: {', '.join(each) or 'no replica was asked'}"

    apart = sorted(
        number for number, end in ends.items() if any(len(said - {None}) > 1 for said in _accounts(end))
    )
    if not apart:
        if not ends:
            return Finding(None, "The replicas' logs were not compared")
        unsure = sorted(
            n
            for n in _partitions(history)
            if n not in ends or not ends[n].log_ends or any(None in said for said in _accounts(ends[n]))
        )
        if unsure:
            text = f"It is not known what every replica of {numbered('partition', unsure)} holds"
            return Finding(None, text, capped(unsure, line, "partition"))
    differ = "differ" if all(end.digests for end in ends.values()) else "end apart"
    text = f"{were(len(apart), 'partition')} left with replicas that {differ}"
    evidence = capped(apart, line, "partition")
    return Finding(len(apart), text, evidence, apart, lambda: (_partitions(history), "partition"))


def _accounts(end: Settled) -> tuple[set[object], set[object]]:
    return set(end.log_ends.values()), set((end.digests or {}).values())


def _replica(name: str, end: Settled, broker: int) -> str:
    at, digest = end.log_ends[broker], (end.digests or {}).get(broker)
    return f"{name} ends at {'an unknown offset' if at is None else at}" + (
        f" (digest {digest})" if digest else ""
    )
