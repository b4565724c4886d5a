"""What a PASS proved, and what lay outside its sight."""

from kafkalab.history.events import ClientInfo, Fault
from kafkalab.history.loading import History
from kafkalab.history.service_events import Journeys
from kafkalab.history.wire_events import Bounds
from kafkalab.phrases import counted, listed
from kafkalab.verdict.result import RunResult, SystemRecords
from kafkalab.verdict.witnesses.ends import excused

_BEFORE_SENDING = (
    "what it dropped before it sent or after an abort, since only records that reached Kafka were judged "
    "(list ids in KAFKALAB_ACKS to judge the rest)"
)
_AFTER_FETCHING = "what it did with the records that it fetched (list ids in KAFKALAB_SEEN to judge that)"


def proof(history: History, result: RunResult) -> str:
    faults = sum(fault.verb.breaks for fault in history.of(Fault))
    through = f"Through {counted(faults, 'fault')}" if faults else "Through these steps"
    if not (client := history.start.client):
        records, lost = counted(result.records.acknowledged, "acknowledged record"), result.records.lost
        kept = f"{lost:,} of {records} went missing" if lost else f"kept all {records}"
        return f"{through}, Kafka did as the scenario expects, and {kept}. No service of yours was tested."
    if result.system:
        return f"{through}, {_of_system(history, client, result.system)}{_allowed(result)} {_unseen(result.system)}"
    seen, gaps = {each.witness: each.counts for each in result.tallies}, result.not_checked
    tap, ids, fed = seen.get("tap", {}), seen.get("ids", {}), result.pipeline
    once = client.guarantee == "exactly-once" and "duplicates" not in gaps
    acknowledged, aged = result.service_counts[0], any(bounds.expired for bounds in history.of(Bounds))
    records = "the records that retention left" if aged else counted(acknowledged or 0, "acknowledged record")
    writes, reads = not fed and acknowledged is not None, not fed and "skips" not in gaps
    proved = {
        f"gave each of {counted(fed.fed if fed else 0, 'input')} its output{' exactly once' * once}": fed,
        f"lost{' or doubled' * once} none of {records}": writes and "loss" not in gaps,
        "wrote in order": writes and tap.get("reordered") == 0 and "order" not in gaps,
        f"processed every record that has an id{' once' * once}": reads and "skipped" in ids,
        "passed over no record in fetching": reads and "skipped" in tap and "skipped" not in ids,
        f"went on working{f' in all {client.instances} instances' * (client.instances > 1)}": "recovery"
        not in gaps,
    }
    unseen = {
        "effects outside Kafka, and whether an output's content is right": fed,
        _BEFORE_SENDING: writes and "lost" not in ids,
        _AFTER_FETCHING: reads and "skipped" in tap and "skipped" not in ids,
        "all that it did not list or name, since no tap saw its requests": "tap" not in seen,
    }
    did = listed([what for what, holds in proved.items() if holds], 5) or "did not crash"
    outside = (
        "; ".join(what for what, holds in unseen.items() if holds) or "any work for which it listed no id"
    )
    return f"{through}, your service {did}.{_allowed(result)} Outside kafkalab's sight: {outside}."


def _allowed(result: RunResult) -> str:
    return f" As you allowed, {listed(result.not_checked, 5)} went unchecked." if result.not_checked else ""


def _of_system(history: History, client: ClientInfo, records: SystemRecords) -> str:
    journeys = history.of(Journeys)[-1]
    early = sum(journeys.inputs[number].answer == "accepted" for number in excused(history, journeys))
    inputs, sinks = counted(records.accepted - early, "accepted input"), journeys.sinks
    how = (
        " exactly once"
        if client.guarantee == "exactly-once" and records.duplicated == 0
        else " at least once"
    )
    stored = f"each of {inputs} reached {listed(sinks)}{how}" if records.lost == 0 else None
    verified = f"verify passed the results of {'them' if stored else inputs}" if records.verified else None
    return f"{listed(filter(None, [stored, verified])) or 'your system went on working'}."


def _unseen(records: SystemRecords) -> str:
    unseen = (
        "whatever verify does not check" if records.verified else "whether a stored row's content is right"
    )
    unseen += ", such as an input that counted twice" * (
        records.duplicated is None and bool(records.verified)
    )
    return f"Outside kafkalab's sight: {unseen}, and any effect that is in no sink."
