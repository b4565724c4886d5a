"""What a service stopped doing, and what could be seen of it then."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from kafkalab.history.events import ClientInfo, Fault
from kafkalab.history.loading import History
from kafkalab.history.service_events import Awaited, Habit, Symptoms
from kafkalab.history.wire_events import Asked, ClientSeen, Committed, Produced, Refused, Transacting
from kafkalab.phrases import counted, listed
from kafkalab.verdict.evidence_text import capped, during, quoted
from kafkalab.verdict.libraries import libraries

_OF_ITS_WORK = ("Fetch", "Produce", "OffsetCommit", "AddOffsetsToTxn", "TxnOffsetCommit", "EndTxn")
# A request that its client follows up at once has gone without that for this many seconds.
_STUCK = 5.0


def doer(history: History, client: ClientInfo, habit: Habit | None = None) -> str:
    """Such as "your program", or "service-2" where that instance is known to be the one."""
    instance = habit.instance if habit else None
    if habit and habit.doing == "commits" and habit.partition is not None:
        place = habit.subject, habit.topic, habit.partition
        last = [
            each.client for each in history.of(Committed) if (each.group, each.topic, each.partition) == place
        ][-1:]
        instance = next((seen.instance for seen in history.of(ClientSeen) if seen.client in last), None)
    if instance and client.instances > 1:
        return client.one(instance)
    names = [
        quoted(seen.client_id) for seen in history.of(ClientSeen) if habit and seen.client == habit.client
    ]
    whole = "your program" if client.command else "your system" if client.ends else "your service"
    return f"your client {names[0]}" if names else whole


def doing(habit: Habit) -> str:
    """Such as "writing to partition 1 of orders"."""
    where = "" if habit.partition is None else f"partition {habit.partition} of "
    return {
        "writes": f"writing to {where}{habit.subject}",
        "commits": f"committing as the group {habit.subject}"
        + (f" on {where}{habit.topic}" if where else ""),
        "acknowledges": f"acknowledging records in the share group {habit.subject}",
        "reads": f"reading {habit.subject}",
        "lists": f"adding the ids of new records to {habit.subject}",
        "belongs": "taking part in its group",
        "accepts": "accepting inputs",
        "stores": f"storing new inputs in {habit.subject}",
        "verifies": "giving results that verify passes",
    }[habit.doing]


def never_did(habit: Habit) -> str:
    return {
        "writes": f"wrote nothing to {habit.subject} that a read_committed consumer can see",
        "accepts": "accepted no input",
        "stores": f"got no input into {habit.subject}",
        "commits": f"committed nothing on {habit.topic} as the group {habit.subject}",
    }.get(habit.doing, f"added no id to {habit.subject}")


def known_cause(history: History, wait: Awaited) -> str | None:
    """What the evidence shows to be in the service's way, with its fix."""
    since = max((fault.t for fault in history.of(Fault) if fault.verb.breaks and fault.t < wait.t), default=0)
    for refused in history.of(Refused):
        if refused.request.startswith("Sasl") and refused.t > min(since, wait.began - 60):
            name = libraries(history)[refused.client].name
            return f"Kafka refused the login of {name} with {refused.error} at {refused.t:.1f} s. Check its credentials"
    named = history.of(Transacting)
    starts = [fault.t for fault in history.of(Fault) if fault.instances and fault.action == "start"]
    for each in (each for symptoms in history.of(Symptoms) for each in symptoms.transactions):
        own = [event for event in named if event.transactional_id == each.transactional_id]
        # Its successor would have ended it, had it taken the same id.
        if (
            own
            and starts
            and own[0].t < starts[-1]
            and any(
                event.t > starts[-1] and event.transactional_id != each.transactional_id and event.timeout
                for event in named
            )
        ):
            timeout = next(
                (f"{event.timeout:g} s" for event in own if event.timeout), "its transaction.timeout.ms"
            )
            return (
                f"The transaction {quoted(each.transactional_id)} of an instance that was ended is still open, and "
                f"hides all later records of {each.topic} until it times out after {timeout}. Its successor took "
                "another transactional.id: keep the same one across restarts, or lower transaction.timeout.ms"
            )
    return None


def stayed_with(history: History, wait: Awaited, broker: int) -> str | None:
    """Why it stayed with a deposed leader, and what makes it leave. None if its writes did reach the new one."""
    recent = [sent for sent in history.of(Produced) if wait.began <= sent.t <= wait.t]
    if wait.missing and wait.missing.doing == "writes":
        own = [
            s for s in recent if s.topic == wait.missing.subject and wait.missing.client in (None, s.client)
        ]
        narrow = wait.missing.partition is not None
        if any(
            s.outcome == "acknowledged"
            and s.broker != broker
            and (not narrow or s.partition == wait.missing.partition)
            for s in own[-1:]
        ):
            return None
    name, asked = history.broker_name(broker), Counter[tuple[int, bool]]()
    for each in history.of(Asked):
        if each.about == "metadata" and wait.began <= each.t <= wait.t:
            asked[each.client, each.broker == broker] += each.count
    text = f"{name} still answered as if it led"
    stuck = [sent.client for sent in history.of(Produced) if sent.broker == broker and sent.t <= wait.t]
    if not (wait.missing and wait.missing.doing == "writes" and stuck):
        return (
            f"{text}. A client can stay with such a leader or coordinator until it asks another broker. "
            "A shorter request timeout and a more frequent refresh of its metadata help it to leave"
        )
    client = stuck[-1] if wait.missing.client is None else wait.missing.client
    library = libraries(history)[client]
    fixes = [f"lower {library.refresh}"] if asked[client, True] + asked[client, False] < 2 else []
    fixes += [f"set {library.other_brokers}"] if library.other_brokers and not asked[client, False] else []
    text += (
        f", and {library.name} asked {'only that broker' if asked[client, True] else 'no broker'} who leads"
        * (not asked[client, False])
    )
    return f"{text}. To leave it sooner, {listed(fixes)}" if fixes else text


def symptoms(history: History, t: float) -> tuple[str, ...]:
    """Lines of evidence, for the moment at which the lab gave up on the service."""
    lines = list(_last_errors(history, t))
    for seen in history.of(Symptoms)[:1]:
        lines += _last_requests(seen.requests, seen.t)
        for group, lags, state, members in seen.groups:
            for topic, own in lags.items():
                each = listed([f"{lag:,} on partition {number}" for number, lag in own.items()], most=6)
                lines.append(
                    f"The group {group} lags by {counted(sum(own.values()), 'offset')} on {topic}: {each}"
                )
            lines += [] if lags else [f"The group {group} has committed no offset"]
            lines += [f"The group {group} is {state}, with {counted(members, 'member')}"] if state else []
        lines += (
            f"A transaction of {id} is open on partition {partition} of {topic}, and read_committed consumers wait "
            f"at offset {offset:,}"
            for topic, partition, offset, id in seen.transactions
        )
        for name, last in (seen.logs or {}).items():
            lines += [
                f"logs/{name} ends with:" if last else f"logs/{name} is empty",
                *(f"  {line}" for line in last),
            ]
    return tuple(lines)


def _last_errors(history: History, until: float) -> tuple[str, ...]:
    """A line for each client, request and error since the last fault, the most recent first."""
    known, sorts = libraries(history), defaultdict(list)
    since = max((fault.t for fault in history.of(Fault) if fault.verb.breaks and fault.t < until), default=0)
    for refused in reversed(history.of(Refused)):
        if since <= refused.t <= until:
            sorts[known[refused.client].name, refused.request, refused.error].append(refused)

    def line(sort: tuple[str, str, str]) -> str:
        (name, request, error), events = sort, sorts[sort]
        requests = counted(sum(each.count for each in events), f"{request} request")
        return f"Kafka answered {requests} of {name} with {error} {during([each.t for each in events])}"

    return capped(list(sorts), line, "error")


def _last_requests(requests: Mapping[str, float], now: float) -> Iterator[str]:
    if work := sorted(((t, name) for name, t in requests.items() if name in _OF_ITS_WORK), reverse=True):
        yield f"It last sent {listed((f'{name} at {t:.1f} s' for t, name in work), most=len(work))}"
    if requests.get("TxnOffsetCommit", -1) < requests.get("AddOffsetsToTxn", -1) < now - _STUCK:
        yield (
            "So it is stuck in sending its offsets to a transaction. librdkafka can wait there for ever once the "
            "group's coordinator has died (its issue 5511). To wake it, set the producer's "
            "connections.max.idle.ms=3000"
        )
