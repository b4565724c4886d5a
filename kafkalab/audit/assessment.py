"""The verdict on a reading: what it survives, what stops otherwise, and what to change."""

from dataclasses import dataclass

from kafkalab.audit.checks import images, network, quorum, replication, startup, storage, topics, unread
from kafkalab.audit.compose_cluster import Reading
from kafkalab.audit.findings import Finding, Severity
from kafkalab.audit.survival import Outage, Survival


@dataclass(frozen=True)
class Audit:
    """`survives` is None when unknown. `broken` is whether something fails with every node up.

    `outages` is empty when the cluster is unknown or cannot form.
    """

    reading: Reading
    required: int
    survives: int | None
    broken: bool
    outages: tuple[Outage, ...]
    findings: tuple[Finding, ...]

    @property
    def passed(self) -> bool:
        return self.survives is not None and self.survives >= self.required and not self.broken


def assess(reading: Reading, survive: int = 1) -> Audit:
    found = [
        *unread.check(reading, survive),
        *startup.check(reading),
        *replication.check(reading, survive),
        *topics.check(reading),
        *quorum.check(reading, survive),
        *network.check(reading),
        *storage.check(reading),
        *images.check(reading),
    ]
    # Worst first; within a severity, in the order of the checks.
    findings = tuple(sorted(found, key=lambda each: (list(Severity).index(each.severity), not each.blocks)))
    if any(finding.blocks for finding in findings):
        return Audit(reading, survive, 0, True, (), findings)
    if any(finding.kind == "unknown" for finding in findings):
        return Audit(reading, survive, None, False, (), findings)
    survival = Survival(reading.spec(), quorum.lifelines(reading))
    return Audit(
        reading, survive, survival.survives(), bool(survival.stops(0)), survival.table(survive), findings
    )
