"""A run in a few plain sentences, each computed from its history."""

from collections.abc import Iterator

from kafkalab.history.events import ClientInfo, Fault
from kafkalab.history.timeline import SAMPLING_SKEW, Span, Timeline, value_at
from kafkalab.phrases import counted, listed
from kafkalab.report.actions import REQUESTS, actions
from kafkalab.report.evidence import Evidence
from kafkalab.report.formatting import UNSENT, filled, lab_records_line, moment, seconds
from kafkalab.report.requests import kept_waiting, request_fault
from kafkalab.report.traffic import STALL
from kafkalab.report.transactions import frozen_reads, transaction_errors, transactions_sentence
from kafkalab.spec.timers import Deadlines
from kafkalab.verdict.result import ClientRecords, RunResult

MOST_FAULTS = 6
MOST_ODDITIES = 2


def tell(evidence: Evidence) -> list[str]:
    """What happened, in order, and last what became of the lab's records. A service's own figures come first."""
    history, result = evidence.history, evidence.result
    faults = actions(history)
    told = faults if len(faults) <= MOST_FAULTS else faults[: MOST_FAULTS - 2]
    # What the brokers do next is owed to the last fault on a node, whatever happens to a request meanwhile.
    on_nodes = [fault for fault in faults if not (fault.request or fault.instances)]
    ends = [*(fault.t for fault in on_nodes[1:]), float("inf")]
    spans = zip((fault for fault in told if fault in on_nodes), ends, strict=False)
    moments = [(fault.t, _fault(fault, until, evidence)) for fault, until in spans]
    moments += [(fault.t, request_fault(fault, history)) for fault in told if fault.request]
    if client := history.start.client:
        moments += [
            (fault.t, _service_fault(fault, client))
            for fault in told
            if fault.instances and not fault.request
        ]
    if rest := faults[len(told) :]:
        moments.append(
            (rest[0].t, f"{len(rest)} more faults and repairs followed, until {moment(rest[-1].t)}.")
        )
    stale = _stale(evidence.timeline)
    of_transactions = (frozen_reads(evidence), transaction_errors(history))
    for oddities in (
        kept_waiting(history),
        stale,
        _refusals(evidence),
        _truncations(evidence),
        *of_transactions,
    ):
        moments += list(oddities)[:MOST_ODDITIES]
    sentences = [sentence for _, sentence in sorted(moments, key=lambda pair: pair[0])]
    if not faults:
        sentences.insert(0, "Nothing was broken.")
    if not result.complete:
        sentences.append(f"The history breaks off at {moment(history.duration)}, before the run's end.")
    if result.transactions:
        sentences.append(transactions_sentence(result.transactions))
    if result.client:
        return [
            *_client(result),
            *sentences,
            f"Beside your service, {lab_records_line(result.records)}.",
        ]
    return [*sentences, _records(result)]


def _fault(fault: Fault, until: float, evidence: Evidence) -> str:
    timeline = evidence.timeline
    if fault.action == "heal":
        opening = "The network was healed"
    elif fault.action in REQUESTS:
        opening = REQUESTS[fault.action]
    else:
        done = filled(fault.verb.done or 'got the fault "{action}"', fault, list(timeline.nodes))
        opening = f"{_subject(fault, timeline)} {done}"
    clauses = [f"{opening} at {moment(fault.t)}"]
    clauses += _controller(fault, until, timeline)
    clauses += _leader(fault, until, evidence)
    clauses += _isr(fault, until, timeline)
    return "; ".join(clauses) + "."


def _service_fault(fault: Fault, client: ClientInfo) -> str:
    who = client.called(fault.instances)
    done = fault.verb.done.format(was=_were(len(client.names(fault.instances))))
    return f"{who if client.processes else who.replace('the', 'The', 1)} {done} at {moment(fault.t)}."


def _subject(fault: Fault, timeline: Timeline) -> str:
    if (fault.verb.takes_down or fault.verb.link) and len(fault.nodes) == 1:
        name = fault.nodes[0]
        if _hit_leader(fault, timeline):
            return f"{name}, the leader,"
        if name == value_at(timeline.controllers, fault.t):
            return f"{name}, the active controller,"
    return listed(fault.nodes) or "The cluster"


def _hit_leader(fault: Fault, timeline: Timeline) -> bool:
    leader = value_at(timeline.leaders, fault.t)
    return leader is not None and timeline.name(leader) in fault.nodes


def _controller(fault: Fault, until: float, timeline: Timeline) -> Iterator[str]:
    changes = [span for span in timeline.controllers[1:] if fault.t <= span.start < until]
    if changes and changes[-1].value != value_at(timeline.controllers, fault.t):
        last = changes[-1]
        if last.value is None:
            yield "no controller was left"
        else:
            yield f"{last.value} became the controller {_later(last.start - fault.t)}"


def _leader(fault: Fault, until: float, evidence: Evidence) -> Iterator[str]:
    timeline = evidence.timeline
    changes = [span for span in timeline.leaders[1:] if fault.t <= span.start < until]
    elected = [(span.start, span.value) for span in changes if span.value is not None]
    for place, (t, leader) in enumerate(elected[:2]):
        measured = (f.seconds for f in evidence.result.failovers if f.at == fault.t and f.new == leader)
        when = f"from {moment(t)}" if place else _later(next(measured, t - fault.t))
        yield f"{timeline.name(leader)} led {when}" + (
            ", although it was not in sync" if _outsider(leader, t, timeline) else ""
        )
    if changes and changes[-1].value is None:
        yield f"the partition had no leader from {moment(changes[-1].start)}"
    elif not changes and fault.verb.takes_down and _hit_leader(fault, timeline):
        # Before the leader's session ends, nobody could have.
        duration = evidence.history.duration
        if min(until, duration) - fault.t > Deadlines.of(evidence.history.start.spec).session:
            yield "no other broker took over" + (f" by {moment(until)}" if until < duration else "")


def _outsider(leader: int, elected: float, timeline: Timeline) -> bool:
    """A leader from outside the ISR begins alone in it. With ELR the ISR is empty first, which is no news."""
    before = [span.value.brokers for span in timeline.isrs if span.start < elected]
    after = value_at(timeline.isrs, elected)
    return bool(before and before[-1] and leader not in before[-1] and after and after.brokers == (leader,))


def _isr(fault: Fault, until: float, timeline: Timeline) -> Iterator[str]:
    before = value_at(timeline.isrs, fault.t)
    changes = [span for span in timeline.isrs if fault.t < span.start < until]
    if before is None or not changes or changes[-1].value.brokers == before.brokers:
        return
    isr = changes[-1].value
    size = counted(len(isr.brokers), "replica")
    if len(isr.brokers) > len(before.brokers):
        yield f"{size} {'was' if len(isr.brokers) == 1 else 'were'} in sync by {moment(changes[-1].start)}"
    elif not isr.brokers:
        yield "no replica stayed in sync"
    elif len(isr.brokers) < len(before.brokers):
        yield f"{size} stayed in sync" + (f", below the minimum of {isr.minimum}" if isr.too_small else "")
    elif len(isr.brokers) > 1:
        names = listed([timeline.name(broker) for broker in isr.brokers])
        yield f"{names} were in sync by {moment(changes[-1].start)}"


def _later(delay: float) -> str:
    return "at once" if delay < 0.05 else f"{seconds(delay)} later"


def _stale(timeline: Timeline) -> Iterator[tuple[float, str]]:
    for name, spans in timeline.nodes.items():
        for span in spans:
            if span.value == "stale" and span.seconds >= SAMPLING_SKEW:
                rival = any(term.value is not None and _overlap(term, span) for term in timeline.leaders)
                end = ", so two brokers claimed the partition." if rival else "."
                yield span.start, f"{_during(span.start, span.end)} {name} still believed that it led{end}"


def _overlap(one: Span[int | None], other: Span[str]) -> bool:
    return one.start < other.end and other.start < one.end


def _refusals(evidence: Evidence) -> Iterator[tuple[float, str]]:
    for errors in evidence.traffic.errors:
        if errors.outcome == "refused":
            if errors.name in UNSENT:
                fate = f"could not be sent, since {UNSENT[errors.name]}"
            else:
                fate = f"{_were(errors.count)} refused" + (f" with {errors.name}" if errors.name else "")
            writes = counted(errors.count, "write")
            yield errors.first, f"{_during(errors.first, errors.last)}, {writes} {fate}."


def _during(start: float, end: float) -> str:
    return f"At {moment(start)}" if moment(start) == moment(end) else f"From {moment(start)} to {moment(end)}"


def _truncations(evidence: Evidence) -> Iterator[tuple[float, str]]:
    for cut in evidence.offsets.worth_telling(bool(evidence.result.losses)):
        name = evidence.timeline.name(cut.broker)
        yield cut.t, f"At {moment(cut.t)} {name}'s log was cut back to offset {cut.after:,}."


def _client(result: RunResult) -> Iterator[str]:
    client, (acknowledged, lost, _) = result.client or ClientRecords(), result.service_counts
    if inputs := result.system:
        fates = [(inputs.lost, "lost"), (inputs.duplicated, "stored more than once")]
        told = [f"{count or 'none'} {_were(count)} {fate}" for count, fate in fates if count is not None]
        yield f"Your system accepted {counted(inputs.accepted, 'input')}{': ' * bool(told)}{', and '.join(told)}."
        return
    if traced := result.pipeline:
        missing, doubled = (
            f"{count:,}" if count else "none" for count in (traced.missing, traced.duplicated)
        )
        fed = counted(traced.fed, "input")
        yield f"Your pipeline was fed {fed}: {missing} had an output missing, and {doubled} had one twice."
    elif acknowledged is not None and lost is not None:
        yield f"Your program: {_share(lost, acknowledged)} lost."
    if (skipped := result.count_of("skipped")) is not None and not traced:
        yield f"Your consumer skipped {counted(skipped, 'record') if skipped else 'no record'}."
    if client.longest_stall is not None:
        yield f"Your service's longest stall, in its {client.stalled}, was {seconds(client.longest_stall)}."


def _records(result: RunResult) -> str:
    records = result.records
    clauses = []
    if result.write_stall is not None and result.write_stall >= STALL:
        clauses.append(f"writes stalled for {seconds(result.write_stall)}")
    if not records.acknowledged and not records.lost:
        clauses.append("no write was acknowledged")
    elif records.lost is None:
        acknowledged = counted(records.acknowledged, "acknowledged record")
        clauses.append(f"the topic was not read to its end, so the fate of {acknowledged} is not known")
    else:
        clauses.append(f"{_share(records.lost, records.acknowledged)} lost")
    if records.duplicated:
        clauses.append(f"{records.duplicated:,} {_were(records.duplicated)} stored more than once")
    if records.unknown:
        clauses.append(f"{counted(records.unknown, 'write')} got no certain answer")
    sentence = "; ".join(clauses)
    return f"{sentence[0].upper()}{sentence[1:]}."


def _share(part: int, whole: int) -> str:
    # A record that was consumed and then vanished is lost too, acknowledged or not.
    if part > whole:
        return f"{counted(part, 'record')} {_were(part)}"
    return f"{f'{part:,}' if part else 'none'} of {counted(whole, 'acknowledged record')} {_were(part)}"


def _were(count: int) -> str:
    return "were" if count > 1 else "was"
