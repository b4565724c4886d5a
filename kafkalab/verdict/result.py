"""What a run comes to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from kafkalab.history.events import LabInfo
from kafkalab.spec.cluster import ClusterSpec

Verdict = Literal["pass", "fail", "error", "skipped"]
Anomaly = Literal["lost", "duplicated", "skipped", "repeated", "reordered", "aborted_read", "torn"]
# The check of a service that each anomaly belongs to, in the order in which they are told.
CHECK_OF: dict[Anomaly, str] = {
    "torn": "transactions",
    "aborted_read": "transactions",
    "lost": "loss",
    "skipped": "skips",
    "duplicated": "duplicates",
    "repeated": "duplicates",
    "reordered": "order",
}
# What shows between a system's inputs and its sinks, wherever in between it happened.
OF_THE_ENDS: tuple[Anomaly, ...] = ("lost", "duplicated", "skipped", "repeated")


@dataclass(frozen=True)
class StepResult:
    """One step. It ended `at` seconds into the run and took `seconds`; leader and ISR are as it left them.

    `ok` is None for a step that was not played, and `skipped` says why.
    """

    step: str
    verb: str
    ok: bool | None
    at: float
    seconds: float
    leader: int | None
    isr: tuple[int, ...]
    writes: str | None = None
    why: str | None = None
    problem: str | None = None
    cause: str | None = None
    skipped: str | None = None


@dataclass(frozen=True)
class Records:
    """The lab's own records. `lost` and `duplicated` are None when the topic could not be read to its end."""

    acknowledged: int = 0
    refused: int = 0
    unknown: int = 0
    lost: int | None = None
    duplicated: int | None = None


@dataclass(frozen=True)
class Transactions:
    """The lab's own, by what its producer was told. `torn` is None when the topic could not be read to its end."""

    committed: int
    aborted: int
    unknown: int
    torn: int | None


@dataclass(frozen=True, slots=True)
class Loss:
    """A record that was acknowledged or consumed `at` that second, and is gone.

    `broker` acknowledged it. `now` says what holds its offset today: "record 812" or "nothing".
    """

    id: int
    partition: int
    offset: int | None
    broker: int | None
    at: float
    now: str


@dataclass(frozen=True)
class Check:
    """One check against what the scenario expects. `ok` is None when it could not tell.

    `not_checked` names the check that was due and had no evidence. That costs the run its verdict, unless the user
    has `allowed` it. A `note` is about what nobody could have checked, and costs nothing.
    `yours` marks a check of the user's service, and not of the lab's own records.
    """

    name: str
    ok: bool | None
    text: str
    evidence: tuple[str, ...] = ()
    not_checked: str | None = None
    yours: bool = False
    allowed: bool = False
    note: bool = False


@dataclass(frozen=True)
class Tally:
    """What one witness counted of each anomaly that it can see. `moments` has those records by their time."""

    witness: str
    acknowledged: int | None
    counts: Mapping[str, int]
    moments: Mapping[str, Mapping[float, int]]


@dataclass(frozen=True)
class ClientRecords:
    """The user's own records. A field is None when there was nothing to check it with.

    `longest_stall` is in seconds, and `stalled` says of what, such as "writes to orders".
    """

    acknowledged: int | None = None
    lost: tuple[str, ...] | None = None
    duplicated: int | None = None
    seen: int | None = None
    skipped: tuple[str, ...] | None = None
    written: int | None = None
    longest_stall: float | None = None
    stalled: str | None = None


@dataclass(frozen=True)
class PipelineRecords:
    """Of the inputs that a pipeline was `fed`, those with too few outputs, and those with too many."""

    fed: int
    missing: int
    duplicated: int
    missing_ids: tuple[str, ...]
    duplicated_ids: tuple[str, ...]


@dataclass(frozen=True)
class SystemRecords:
    """A whole system's inputs, by their answers. `partial` counts the lost ones that some other sink has.

    `lost` and `duplicated` count inputs, and are None where no sink could tell. `verified` is None if `verify`
    was not asked.
    """

    accepted: int
    refused: int
    unknown: int
    lost: int | None = None
    partial: int | None = None
    duplicated: int | None = None
    lost_ids: tuple[str, ...] = ()
    duplicated_ids: tuple[str, ...] = ()
    verified: bool | None = None


@dataclass(frozen=True)
class WireClient:
    """One of the user's clients, as the tap saw it. A setting is None if it sent no request that shows it.

    With acks=0, `acknowledged` counts the records that it sent. `lost` and `duplicated` are None if its topics
    were not read back.
    """

    client_id: str
    software: str | None
    version: str | None
    acks: int | str | None
    idempotent: bool | None
    transactional: bool
    isolation: str | None
    topics: tuple[str, ...]
    groups: tuple[str, ...]
    acknowledged: int
    lost: int | None
    duplicated: int | None
    longest_stall: float | None


@dataclass(frozen=True)
class Failover:
    """The leader was hit `at` that second, and `new` was seen leading `seconds` later."""

    at: float
    old: int
    new: int
    seconds: float


@dataclass(frozen=True)
class RunResult:
    """The verdict on one run, and the evidence for it.

    `reason` says why it is not `pass`, and `proved` what a pass means. kafkalab `version` played it.
    """

    scenario: str
    variant: str | None
    verdict: Verdict
    reason: str | None = None
    folder: Path | None = None
    topic: str | None = None
    lab: LabInfo | None = None
    spec: ClusterSpec | None = None
    steps: tuple[StepResult, ...] = ()
    records: Records = Records()
    checks: tuple[Check, ...] = ()
    losses: Sequence[Loss] = ()
    client: ClientRecords | None = None
    failovers: tuple[Failover, ...] = ()
    write_stall: float | None = None
    seconds: float = 0
    complete: bool = True
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    clients: tuple[WireClient, ...] = ()
    pipeline: PipelineRecords | None = None
    transactions: Transactions | None = None
    tallies: tuple[Tally, ...] = ()
    proved: str | None = None
    version: str | None = None
    system: SystemRecords | None = None

    def tally_of(self, anomaly: str) -> Tally | None:
        """Of the witnesses to the service, the one that saw most of this anomaly, or else the nearest to it.

        They watch the same records, so their counts do not add up. A system's ends alone say what came of its inputs.
        """
        if self.system and anomaly in OF_THE_ENDS:
            return next(
                (each for each in self.tallies if each.witness == "ends" and anomaly in each.counts), None
            )
        able = (each for each in self.tallies if each.witness != "workload" and anomaly in each.counts)
        return max(able, key=lambda each: each.counts[anomaly], default=None)

    def count_of(self, anomaly: Anomaly) -> int | None:
        """None where evidence was lacking, so that no 0 stands beside a gap."""
        count = tally.counts[anomaly] if (tally := self.tally_of(anomaly)) else None
        return None if not count and CHECK_OF[anomaly] in self.not_checked else count

    @property
    def service_counts(self) -> tuple[int | None, int | None, int | None]:
        """The service's acknowledged, lost and duplicated records."""
        lost = self.tally_of("lost")
        return lost.acknowledged if lost else None, self.count_of("lost"), self.count_of("duplicated")

    @property
    def not_checked(self) -> tuple[str, ...]:
        """The checks that were due and had no evidence, such as "loss"."""
        return tuple(dict.fromkeys(check.not_checked for check in self.checks if check.not_checked))

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"

    @property
    def title(self) -> str:
        return f"{self.scenario} ({self.variant})" if self.variant else self.scenario
