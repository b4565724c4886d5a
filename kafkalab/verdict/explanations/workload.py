"""What the checks found among the lab's own records, for each outcome that a scenario can expect."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

import numpy as np

from kafkalab.history.events import FOREIGN, Transaction
from kafkalab.history.loading import History
from kafkalab.phrases import counted
from kafkalab.verdict.checks.conflicting import conflicts
from kafkalab.verdict.checks.transactions import absent, lost_commit
from kafkalab.verdict.evidence_text import as_told, capped, during, holding, numbered, were
from kafkalab.verdict.explanations.losses import losses, lost_ranges
from kafkalab.verdict.flow import (
    ACKNOWLEDGED,
    REFUSED,
    UNKNOWN,
    Column,
    Found,
    offsets_of,
    places_of,
)
from kafkalab.verdict.ledger import Ledger
from kafkalab.verdict.moments import Moments
from kafkalab.verdict.result import Anomaly
from kafkalab.verdict.witnesses.workload import reads, sightings

# The subjects that an outcome of `all` speaks of, and the words for one of them.
Everything = tuple[Collection[int], str]


@dataclass(frozen=True)
class Finding:
    """`count` is None when the check cannot tell. `text` says either, as a sentence without its full stop.

    `subjects` holds the ids of the records concerned, or the numbers of the partitions or transactions.
    `everything` gives those that `all` demands. It is a function since few scenarios ask.
    """

    count: int | None
    text: str
    evidence: tuple[str, ...] = ()
    subjects: Collection[int] = ()
    everything: Callable[[], Everything] | None = None


_QUESTIONS = {
    "lost": "records were lost",
    "duplicated": "records were duplicated",
    "refused_present": "a refused record was stored",
    "reordered": "records were reordered",
    "conflicting": "an offset held two records",
    "unknown": "every write would have got an answer",
    "skipped": "the group skipped records",
    "aborted_read": "an aborted transaction can be read",
    "lost_commit": "a commit was lost",
    "torn": "a transaction was torn",
}


class OwnRecords:
    """Each outcome is the method of that name."""

    def __init__(self, history: History, ledger: Ledger, found: Mapping[Anomaly, Found]) -> None:
        self._history, self._ledger, self._found, self._claims = history, ledger, found, ledger.claims
        self._moments, self._transactions = Moments.of(history), history.of(Transaction)
        self.losses = losses(history, ledger, found["lost"].claims[: None if self._moments.read else 0])

    def finding(self, outcome: str) -> Finding:
        """Short of the topic's end, an absent record may only be unread."""
        sure = outcome == "refused" or (outcome == "aborted_read" and self._found["aborted_read"].count)
        if self._moments.read is None and not sure:
            return Finding(
                None, f"The topic was not read to its end, so it is not known whether {_QUESTIONS[outcome]}"
            )
        found: Finding = getattr(self, outcome)()
        return found

    def lost(self) -> Finding:
        rows = self.losses.columns
        noun = "acknowledged record" if rows["told"].all() else "acknowledged or consumed record"
        evidence = lost_ranges(self._history, rows)
        return Finding(len(rows), f"{were(len(rows), noun)} lost", evidence, rows["id"], self._before_faults)

    def duplicated(self) -> Finding:
        found = self._found["duplicated"]
        ids, spot = self._ledger.contents.id[found.rows], self._ledger.contents.spot[found.rows]
        repeated = np.unique(ids).tolist()
        text = f"{were(len(repeated), 'record')} stored more than once"
        if found.count > len(repeated):
            text += f", making {counted(found.count, 'duplicate')}"

        def line(id: int) -> str:
            return f"record {id} is at {' and '.join(map(_offsets, _by_partition(spot[ids == id]).items()))}"

        return Finding(found.count, text, capped(repeated, line, "record"), repeated, self._before_faults)

    def skipped(self) -> Finding:
        contents, rows = self._ledger.contents, self._found["skipped"].rows
        ids, spot = contents.id[rows], contents.spot[rows]

        def line(place: tuple[int, list[int]]) -> str:
            return f"{numbered('record', ids[places_of(spot) == place[0]].tolist())} at {_offsets(place)}"

        text = f"{were(len(rows), 'stored record')} skipped by the lab's consumer group"
        evidence = capped(list(_by_partition(spot).items()), line, "partition")
        return Finding(len(rows), text, evidence, ids.tolist(), self._before_faults)

    def reordered(self) -> Finding:
        if not self._history.start.producer.idempotent:
            return Finding(None, "Order is checked only for an idempotent producer, and this one is not")
        found, ids = (
            self._found["reordered"],
            self._ledger.contents.id[self._found["reordered"].rows].tolist(),
        )

        def line(n: int) -> str:
            return f"record {ids[n]} is at {self._where(found.rows[n])}, after record {ids[n + found.count]}"

        text = f"{were(found.count, 'record')} stored out of order"
        evidence = capped(range(found.count), line, "record")
        return Finding(found.count, text, evidence, ids[: found.count], self._before_faults)

    def conflicting(self) -> Finding:
        claims, told = self._claims, self._history.writes.columns["offset"] >= 0
        told &= claims.outcome == ACKNOWLEDGED
        seen = {"when acknowledged": (claims.spot[told], claims.id[told])}
        found = conflicts(self._ledger, seen | {"when consumed": sightings(reads(self._history, "group"))})

        def line(spot: int) -> str:
            held = " and ".join(f"{holding([id])} {how}" for id, how in found[spot].items())
            return f"{_offsets(_by_partition(np.array([spot])).popitem())} held {held}"

        ids = {id for held in found.values() for id in held} - {FOREIGN}
        text = f"{were(len(found), 'offset')} seen with two different records"
        return Finding(len(found), text, capped(list(found), line, "offset"), ids, self._before_faults)

    def refused_present(self) -> Finding:
        """Kafka said that it was not written, and the log has it. A timeout is no refusal."""
        ledger, refused = self._ledger, self._claims.outcome == REFUSED
        found = np.flatnonzero(refused & ledger.present).tolist()

        def line(claim: int) -> str:
            write, where = (
                self._history.writes[claim],
                self._where(int(np.argmax(ledger.row_ids == ledger.claim_ids[claim]))),
            )
            error = f" with {write.error}" if write.error else ""
            return f"record {write.id} was refused{error} at {write.t:.1f} s, and is at {where}"

        text, ids = f"{were(len(found), 'refused record')} found in the log", self._claims.id
        evidence = capped(found, line, "record")
        return Finding(
            len(found), text, evidence, ids[found].tolist(), lambda: (ids[refused].tolist(), "refused record")
        )

    def refused(self) -> Finding:
        return self._unacknowledged(REFUSED, "refused")

    def unknown(self) -> Finding:
        return self._unacknowledged(UNKNOWN, "left with an unknown outcome")

    def aborted_read(self) -> Finding:
        aborted, given = self._ledger.ended("aborted"), self._ledger.present | self._claims.given
        if not aborted.any():
            return Finding(None, "No transaction was aborted, so it is not known whether one can be read")
        return self._of_transactions(
            self._found["aborted_read"],
            ("aborted transaction", "read as if committed"),
            lambda own: f"a consumer got {self._records(own & given)}",
            (lambda each: each.outcome == "aborted", "aborted transaction"),
        )

    def lost_commit(self) -> Finding:
        if not self._ledger.took_effect.any():
            return Finding(None, "No transaction was committed, so there was no commit to lose")
        fault, _ = self._moments.faulty
        return self._of_transactions(
            lost_commit(self._ledger),
            ("committed transaction", "lost, in whole or in part"),
            lambda own: f"the topic lacks {self._records(own & absent(self._ledger))}",
            (
                lambda each: each.outcome == "committed" and each.t < fault,
                "transaction committed before the first fault",
            ),
        )

    def torn(self) -> Finding:
        ledger, (fault, healing) = self._ledger, self._moments.faulty
        return self._of_transactions(
            self._found["torn"],
            ("transaction", "torn"),
            lambda own: (
                f"{self._records(own & ledger.present)} took effect, and {self._records(own & absent(ledger))} did not"
            ),
            (
                lambda each: fault <= each.began < healing,
                "transaction begun between the first fault and the healing",
            ),
        )

    def _of_transactions(
        self,
        found: Found,
        words: tuple[str, str],
        detail: Callable[[Column], str],
        every: tuple[Callable[[Transaction], bool], str],
    ) -> Finding:
        """Each transaction counts once. `detail` is given the claims of one."""
        events, chosen = self._transactions, np.unique(self._claims.transaction[found.claims]).tolist()
        return Finding(
            len(chosen),
            f"{were(len(chosen), words[0])} {words[1]}",
            capped(
                chosen,
                lambda n: f"{as_told(events[n])}: {detail(self._claims.transaction == n)}",
                "transaction",
            ),
            [events[n].number for n in chosen],
            lambda: ([each.number for each in events if every[0](each)], every[1]),
        )

    def _unacknowledged(self, outcome: int, phrase: str) -> Finding:
        """Neither kind is an anomaly, but a scenario may demand or forbid them."""
        writes, (fault, healing) = self._history.writes, self._moments.faulty
        ended, errors = self._claims.outcome == outcome, writes.columns["error"]

        def line(error: int) -> str:
            own = ended & (errors == error)
            name = writes[int(own.argmax())].error or "no answer"
            return f"{name} for {self._records(own)}, {during(self._claims.t[own].tolist())}"

        def everything() -> Everything:
            sent = writes.times(of="sent")
            ids = self._claims.id[(fault <= sent) & (sent < healing)].tolist()
            return ids, "record sent between the first fault and the healing"

        ids, evidence = (
            self._claims.id[ended].tolist(),
            capped(list(dict.fromkeys(errors[ended].tolist())), line, "error"),
        )
        return Finding(len(ids), f"{were(len(ids), 'write')} {phrase}", evidence, ids, everything)

    def _before_faults(self) -> Everything:
        """`all` cannot be every record: some must be written before and after the faults."""
        early = (
            (self._claims.outcome == ACKNOWLEDGED)
            & self._ledger.standing
            & (self._claims.t < self._moments.faulty[0])
        )
        return self._claims.id[early].tolist(), "record acknowledged before the first fault"

    def _records(self, claims: Column) -> str:
        return numbered("record", self._claims.id[claims].tolist())

    def _where(self, row: int) -> str:
        return _offsets(_by_partition(self._ledger.contents.spot[[row]]).popitem())


def _by_partition(spot: Column) -> dict[int, list[int]]:
    return {
        number: offsets_of(spot[places_of(spot) == number]).tolist()
        for number in np.unique(places_of(spot)).tolist()
    }


def _offsets(place: tuple[int, list[int]]) -> str:
    return f"{numbered('offset', place[1])} of partition {place[0]}"
