"""What a PASS proved, and what lay outside its sight."""

from kafkalab.history.events import Fault
from kafkalab.history.loading import History
from kafkalab.history.wire_events import Bounds
from kafkalab.phrases import counted, listed
from kafkalab.verdict.result import RunResult


def proof(history: History, result: RunResult) -> str:
    faults = sum(fault.verb.breaks for fault in history.of(Fault))
    through = f"Through {counted(faults, 'fault')}" if faults else "Through these steps"
    if not (client := history.start.client):
        records, expected = (
            counted(result.records.acknowledged, "acknowledged record"),
            "as the scenario expects",
        )
        kept = (
            f"{result.records.lost:,} of {records} went missing"
            if result.records.lost
            else f"kept all {records}"
        )
        return f"{through}, Kafka did {expected}, and {kept}. No service of yours was tested."
    seen = {each.witness: each.counts for each in result.tallies}
    tap, ids, fed = seen.get("tap", {}), seen.get("ids", {}), result.pipeline
    once, proved, unseen = client.guarantee == "exactly-once", [], []
    if fed:
        proved.append(f"gave each of {counted(fed.fed, 'input')} its output{' exactly once' if once else ''}")
        unseen.append("effects outside Kafka, and whether an output's content is right")
    elif (acknowledged := result.service_counts[0]) is not None:
        verb = "lost or doubled" if once and "duplicates" not in result.not_checked else "lost"
        of = (
            "the records that retention left"
            if any(b.expired for b in history.of(Bounds))
            else counted(acknowledged, "acknowledged record")
        )
        proved += [f"{verb} none of {of}"] * ("loss" not in result.not_checked)
        if "lost" not in ids:
            unseen.append(
                "what it dropped before it sent, since only records that reached Kafka were judged "
                "(list ids in KAFKALAB_ACKS to judge the rest)"
            )
    if not fed and "skips" not in result.not_checked:
        if "skipped" in ids:
            proved.append(f"processed every record{' once' if once else ''}")
        elif "skipped" in tap:
            proved.append("fetched every record")
            unseen.append(
                "what it did with the records that it fetched (list ids in KAFKALAB_SEEN to judge that)"
            )
    if "reordered" in tap and not tap["reordered"] and not fed:
        proved.append("kept them in order" if len(proved) == 1 else "wrote in order")
    if "recovery" not in result.not_checked:
        proved.append(
            "went on working"
            if client.instances == 1
            else f"went on working in all {client.instances} instances"
        )
    if "tap" not in seen:
        unseen.append("all that it did not list or name, since no tap saw its requests")
    allowed = (
        f" As you allowed, {listed(result.not_checked, 5)} went unchecked." if result.not_checked else ""
    )
    did = listed(proved, 5) or "did not crash"
    outside = "; ".join(unseen or ["whatever it did not list"])
    return f"{through}, your service {did}.{allowed} Outside kafkalab's sight: {outside}."
