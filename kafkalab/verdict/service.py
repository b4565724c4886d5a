"""The verdict on the user's service. Whatever any witness found fails, and a check that is due needs evidence."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from kafkalab.history.events import ClientInfo
from kafkalab.history.format2_events import ClientIds
from kafkalab.history.loading import History
from kafkalab.history.service_events import (
    ClientProgress,
    Inputs,
    Journeys,
    Learnt,
    Listed,
    ReadBack,
    Removed,
)
from kafkalab.history.wire_events import Bounds, Committed, Deleted, Produced, Undecoded
from kafkalab.phrases import counted, listed, one_line
from kafkalab.verdict.evidence_text import were
from kafkalab.verdict.explanations.anomalies import explain, labels_of
from kafkalab.verdict.explanations.clients import attempts, clients_of, unsafe_settings
from kafkalab.verdict.explanations.gaps import explain_doubt
from kafkalab.verdict.explanations.late_end import late_ends
from kafkalab.verdict.explanations.pipeline import inputs_of
from kafkalab.verdict.explanations.verification import verifications
from kafkalab.verdict.flow import OWN, Doubt, Flow, Found, Witness
from kafkalab.verdict.ledger import Ledger
from kafkalab.verdict.recovery import judge_recovery
from kafkalab.verdict.result import (
    CHECK_OF,
    OF_THE_ENDS,
    Anomaly,
    Check,
    ClientRecords,
    PipelineRecords,
    SystemRecords,
    Tally,
    WireClient,
)
from kafkalab.verdict.tally import examine, tally
from kafkalab.verdict.timing import longest_gap, watched
from kafkalab.verdict.witnesses.ends import ends_flow, excused, system_records
from kafkalab.verdict.witnesses.feeder import feeder_flow
from kafkalab.verdict.witnesses.id_files import ids_flow
from kafkalab.verdict.witnesses.tap import tap_flow
from kafkalab.verdict.witnesses.topics import Topics

# What a check says of an anomaly that was looked for and not found.
_CLEAN = {
    "lost": "No record of yours was lost.",
    "skipped": "No record was skipped.",
    "duplicated": "No record was stored twice.",
    "repeated": "No record was processed twice.",
    "reordered": "Records were stored in the order of their first sending.",
}


@dataclass
class Service:
    checks: Sequence[Check] = ()
    tallies: Sequence[Tally] = ()
    records: ClientRecords | None = None
    warnings: tuple[str, ...] = ()
    clients: tuple[WireClient, ...] = ()
    pipeline: PipelineRecords | None = None
    system: SystemRecords | None = None


@dataclass(frozen=True)
class _Testimony:
    """All that is kept of a flow. They are built one at a time, since each may hold a million records."""

    witness: Witness
    sees: Mapping[Anomaly, frozenset[str] | None]
    found: Mapping[Anomaly, Check] = field(default_factory=dict)
    doubts: Sequence[Doubt] = ()


def judge_service(history: History) -> Service:
    if not (client := history.start.client):
        return Service()
    topics, older = Topics(history), history.of(ClientIds)
    written = int((topics.state == OWN).sum()) + sum(len(each.offsets) for each in history.of(Removed))
    read_back = bool(older or history.of(ReadBack)) and bool(history.of(Inputs) or not client.input)
    read_back &= bool(history.of(Journeys) or not client.ends)
    records = ClientRecords(written=older[-1].written if older else written if read_back else None)
    service = Service(records=_with_stall(history, records), clients=clients_of(history, None, {}))
    checks, warnings = judge_recovery(history, client)
    checks = [*verifications(history), *checks]
    if read_back:
        service.system = system_records(history)
        found = (
            _hear(history, client, ends_flow(history), service),
            _hear(history, client, feeder_flow(history, topics), service),
            _hear(history, client, ids_flow(history, topics), service),
            _hear(history, client, tap_flow(history, topics), service),
        )
        heard = [each for each in found if each]
        due = _due(history, client, heard)
        checks += (check for anomaly in CHECK_OF for check in _weigh(client, anomaly, heard, due))
    else:
        checks.append(Check("records", None, "Your records were not read back, so nothing was proved."))
    checks = [*late_ends(history), *checks, *_notes(history)]  # a late commit may be why the program crashed
    service.checks = [
        replace(
            check,
            text=one_line(check.text),
            evidence=tuple(map(one_line, check.evidence)),
            yours=True,
            allowed=check.not_checked in client.allowed,
        )
        for check in checks
    ]
    service.warnings = tuple(dict.fromkeys(map(one_line, [*unsafe_settings(history), *warnings])))
    return service


def _hear(history: History, client: ClientInfo, flow: Flow | None, service: Service) -> _Testimony | None:
    """Judge one witness's flow, and add its figures to the service's."""
    if flow is None:
        return None
    found = examine(ledger := Ledger(flow))
    told = {}
    for anomaly, each in found.items():
        if each.count:
            fails = client.guarantee == "exactly-once" or anomaly not in ("duplicated", "repeated")
            if client.ends and flow.witness != "ends" and anomaly in ("duplicated", "repeated"):
                continue  # a sink may keep only one of two records
            if anomaly == "reordered":
                fails = client.ordered or any(
                    sent.idempotent for sent, _ in attempts(history, ledger, each.claims)
                )
            told[anomaly] = Check(
                CHECK_OF[anomaly], not fails, *explain(history, ledger, anomaly, each, fails=fails)
            )
    service.tallies = [*service.tallies, tally(history, ledger, found)]
    if flow.witness == "tap":
        service.clients = clients_of(history, ledger, found)
    elif flow.witness == "ends":
        service.system = system_records(history, ledger, found)
    elif flow.witness == "feeder":
        missing, doubled = (
            tuple(each.id for each in inputs_of(history, ledger, found[name]))
            for name in ("lost", "duplicated")
        )
        service.pipeline = PipelineRecords(
            len(history.of(Inputs)[-1].inputs), len(missing), len(doubled), missing, doubled
        )
    elif service.records:
        service.records = _with_ids(history, service.records, ledger, found)
    doubts = [*flow.doubts, *(doubt for each in found.values() for doubt in each.doubts)]
    return _Testimony(flow.witness, flow.sees, told, doubts)


def _due(history: History, client: ClientInfo, heard: Sequence[_Testimony]) -> dict[Anomaly, set[str | None]]:
    """What must be looked for, each in these topics. None stands for wherever a witness looks."""
    habits = [habit for learnt in history.of(Learnt) for habit in learnt.habits]
    doubted = {doubt.anomaly for each in heard for doubt in each.doubts}
    writes: set[str | None] = {sent.topic for sent in history.of(Produced)}
    writes |= {habit.subject for habit in habits if habit.doing == "writes"}
    if "lost" in doubted or client.input or any(ids.written != 0 for ids in history.of(ClientIds)):
        writes.add(None)
    reads: set[str | None] = {
        topic for each in heard if each.witness == "tap" for topic in each.sees.get("skipped") or ()
    }
    consumes = client.groups or history.of(Committed) or any(habit.doing != "writes" for habit in habits)
    if (consumes and not reads) or "skipped" in doubted:
        reads.add(None)
    due: dict[Anomaly, set[str | None]] = {"lost": writes, "skipped": reads}
    if client.guarantee == "exactly-once":
        due |= {"duplicated": writes, "repeated": reads}
    if client.ends:  # `verify` answers for itself
        due = {
            name: {None}
            for name in due
            if any(each.witness == "ends" and name in each.sees for each in heard)
        }
    # A history of format 2 has no order of sending, which is a note.
    ordered: set[str | None] = {sent.topic for sent in history.of(Produced) if sent.idempotent and sent.turns}
    due["reordered"] = writes or {None} if client.ordered else ordered
    return due


def _weigh(
    client: ClientInfo, anomaly: Anomaly, heard: Sequence[_Testimony], due: Mapping[Anomaly, set[str | None]]
) -> Iterator[Check]:
    """The tap's doubts are lifted by a witness that sees the program's own side. The reverse never holds."""
    name, clean = CHECK_OF[anomaly], _CLEAN.get(anomaly)
    # Those that know causes speak first.
    speakers = sorted(heard, key=lambda each: ("ends", "feeder", "tap", "ids").index(each.witness))
    if found := sorted(
        (each.found[anomaly] for each in speakers if anomaly in each.found), key=lambda c: bool(c.ok)
    ):
        first, *others = found
        yield replace(
            first, evidence=(*first.evidence, *(line for c in others for line in (c.text, *c.evidence)))
        )
        if not first.ok:
            return

    if client.ends and anomaly in OF_THE_ENDS:
        heard = [each for each in heard if each.witness == "ends"]

    def covered(topic: str | None, witnesses: Sequence[_Testimony]) -> bool:
        sights = [each.sees[anomaly] for each in witnesses if anomaly in each.sees]
        return any(topic is None or sight is None or topic in sight for sight in sights)

    nearer = [each for each in heard if each.witness != "tap"]
    doubts = [
        explain_doubt(doubt, client, by_ids=each.witness == "ids")
        for each in heard
        for doubt in each.doubts
        if doubt.anomaly == anomaly and not (each.witness == "tap" and covered(doubt.topic, nearer))
    ]
    kind = "processing" if anomaly == "repeated" and len(nearer) < len(heard) else "no_witness"
    unseen = (topic for topic in sorted(due.get(anomaly, ()), key=str) if not covered(topic, heard))
    doubts += (explain_doubt(Doubt(anomaly, kind, topic=topic), client, by_ids=False) for topic in unseen)
    if doubts and due.get(anomaly):
        text = f"{name.capitalize()} could not be checked: {doubts[0]}"
        yield Check(name, None, text, tuple(dict.fromkeys(doubts))[1:9], not_checked=name)
    elif clean and not (found or doubts) and covered(None, heard):
        yield Check(name, True, clean)


def _notes(history: History) -> Iterator[Check]:
    """What no user could have given evidence for."""
    if aged := [each.topic for each in history.of(Bounds) if each.expired or each.missed]:
        text = f"Kafka's cleanup deleted the oldest records of {listed(aged)}, which could not be checked."
        yield Check("retention", None, text, note=True)
    for each in history.of(Deleted):
        text = f"Your program deleted the topic {each.topic} at {each.t:.1f} s, so its records are not lost."
        yield Check("deletion", None, text, note=True)
    if strays := sum(each.count for each in history.of(Undecoded) if each.client is None):
        text = f"The tap met bytes that are not Kafka's protocol {counted(strays, 'time')}, as from a health check."
        yield Check("stray bytes", None, text, note=True)
    for journeys in history.of(Journeys):
        if early := len(excused(history, journeys)):
            text = (
                f"{were(early, 'input')} accepted as the system started, and never stored. A consumer that begins at "
                "the latest offset owes nothing for those. Set auto.offset.reset=earliest to keep them."
            )
            yield Check("first inputs", None, text, note=True)
    if history.start.format < 3 and history.of(Produced):
        yield Check(
            "order", None, "This run was recorded before kafkalab noted the order of sending.", note=True
        )
    for traced in history.of(Inputs):
        if (
            left := sum(each.offset >= traced.due[each.partition] for each in traced.inputs)
            if traced.due
            else 0
        ):
            yield Check(
                "last inputs", None, f"{were(left, 'input')} still to be done when the run ended.", note=True
            )


def _with_ids(
    history: History, records: ClientRecords, ledger: Ledger, found: Mapping[Anomaly, Found]
) -> ClientRecords:
    lines: dict[str, int] = defaultdict(int)
    for each in history.of(Listed):
        lines[each.file] += len(each.ids)
    for older in history.of(ClientIds):
        lines |= {
            name: len(ids) for name, ids in (("acked", older.acked), ("seen", older.seen)) if ids is not None
        }
    doubted = {doubt.anomaly for doubt in ledger.flow.doubts}
    sure = {name: each for name, each in found.items() if each.count or not (each.doubts or name in doubted)}
    return replace(
        records,
        acknowledged=lines.get("acked"),
        seen=lines.get("seen"),
        lost=labels_of(ledger, sure["lost"]) if "lost" in sure else None,
        skipped=labels_of(ledger, sure["skipped"]) if "skipped" in sure else None,
        duplicated=sure["duplicated"].count if "duplicated" in sure else None,
    )


def _with_stall(history: History, records: ClientRecords) -> ClientRecords:
    """What was no habit does not stall."""
    times, span = defaultdict(list), watched(history)
    rare = {
        f"{h.doing} {'to' if h.doing == 'writes' else 'of'} {h.subject}"
        for e in history.of(Learnt)
        for h in e.rare
    }
    for progress in history.of(ClientProgress):
        times[progress.activity].append(progress.t)
    lasting = {
        name: each
        for name, each in times.items()
        if name not in rare and (not history.of(Learnt) or each[0] < span[0])
    }
    gaps = [(gap, activity) for activity, moments in lasting.items() if (gap := longest_gap(moments, span))]
    seconds, activity = max(gaps, default=(None, None))
    return replace(records, longest_stall=seconds, stalled=one_line(activity) if activity else None)
