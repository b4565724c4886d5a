"""A partition has diverged when its replicas' logs end at different offsets after all was healed and quiet.

Replicas that agree prove nothing while another's log end is unknown.
"""

from kafkalab.history.events import Settled
from kafkalab.history.reading import History
from kafkalab.verdict.checks.finding import Finding
from kafkalab.verdict.ledger import Ledger
from kafkalab.verdict.wording import capped, numbered, were


def partitions(history: History) -> set[int]:
    """Those of the lab's topic that the history speaks of."""
    written = {write.partition for write in history.writes if write.outcome == "acknowledged"}
    return (
        written | {read.partition for read in history.reads} | {end.partition for end in history.of(Settled)}
    )


def diverged(ledger: Ledger) -> Finding:
    history = ledger.history
    ends = {event.partition: event.log_ends for event in history.of(Settled)}

    def line(partition: int) -> str:
        each = (
            f"{history.broker_name(broker)} ends at {'an unknown offset' if end is None else end}"
            for broker, end in sorted(ends.get(partition, {}).items())
        )
        return f"partition {partition}: {', '.join(each) or 'no replica was asked'}"

    apart = sorted(number for number, at in ends.items() if len(set(at.values()) - {None}) > 1)
    if not apart:
        if not ends:
            return Finding(None, "The replicas' log ends were not compared")
        unsure = sorted(n for n in partitions(history) if not ends.get(n) or None in ends[n].values())
        if unsure:
            text = f"It is not known where every replica of {numbered('partition', unsure)} ends"
            return Finding(None, text, capped(unsure, line, "partition"))
    text = f"{were(len(apart), 'partition')} left with replicas that end apart"
    return Finding(len(apart), text, capped(apart, line, "partition"), apart)
