"""The verdict on a reading: what it survives, what stops otherwise, and what to change."""

from dataclasses import dataclass

from kafkalab.audit.checks import racks, topics
from kafkalab.audit.findings import Finding, worst_first
from kafkalab.audit.nodes import RACK, Node
from kafkalab.audit.reading import Reading
from kafkalab.audit.survival import Outage, Survival
from kafkalab.audit.verdict import Verdict


@dataclass(frozen=True, kw_only=True)
class Audit(Verdict):
    """`outages` is empty when the cluster is unknown or cannot form."""

    reading: Reading[Node]
    outages: tuple[Outage, ...]


def assess(reading: Reading[Node], survive: int = 1, *, rack: bool = False) -> Audit:
    """With `rack`, it must also outlive the loss of any one rack."""
    found: list[Finding] = [*reading.check(reading, survive), *racks.partly_set(reading), *reading.notes]
    survives: int | None = None
    outages: tuple[Outage, ...] = ()
    survives_rack, broken = None, any(finding.blocks for finding in found)
    if broken:
        survives, survives_rack = 0, False
    elif not any(finding.kind == "unknown" for finding in found):
        rack_aware = all(RACK in node.settings for node in reading.brokers)
        survival = Survival(
            reading.spec(), reading.lifelines, topics.kinds(reading), reading.machines, rack_aware
        )
        survives, broken, outages = survival.survives(), bool(survival.stops(0)), survival.table(survive)
        if reading.check_losses:
            found += reading.check_losses(survival, survive, rack)
        if rack:
            shared = any(finding.kind == "shared-zone" for finding in found)
            survives_rack = False if shared else racks.survives(reading, outages)
            found += racks.check(reading, outages)
    return Audit(
        reading=reading,
        required=survive,
        requires_rack=rack,
        survives=survives,
        survives_rack=survives_rack,
        broken=broken,
        outages=outages,
        findings=worst_first(found),
    )
