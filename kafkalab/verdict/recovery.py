"""Whether the service went on working: each instance, in each of its habits, whenever Kafka was ready for it.

Where Kafka was in the way, the service is not blamed. That is a note if the run went on, and else no verdict.
"""

from collections.abc import Iterator

from kafkalab.history.events import ClientInfo, Fault
from kafkalab.history.format2_events import ClientCheck
from kafkalab.history.loading import History
from kafkalab.history.service_events import Awaited, Exited, Learnt, Orphaned
from kafkalab.history.wire_events import ClientSeen, Committed, Undecoded
from kafkalab.phrases import counted, listed
from kafkalab.verdict.evidence_text import sentences
from kafkalab.verdict.explanations.stalls import doer, doing, known_cause, never_did, stayed_with, symptoms
from kafkalab.verdict.result import Check

NAME = "recovery"
_NOT_CHECKED = "Recovery could not be checked:"


def given_up(history: History) -> list[float]:
    """When the lab gave up on the service, if it did."""
    ended = [event.t for event in history.of(ClientCheck) if event.status in ("failed", "untested")]
    waits = [wait.t for wait in history.of(Awaited) if wait.missing and wait.deposed is None]
    return [*ended, *waits, *(event.t for event in history.of(Exited))]


def judge_recovery(history: History, client: ClientInfo) -> tuple[list[Check], list[str]]:
    """The checks, and warnings of stalls that were Kafka's doing."""
    checks = [*_of_format_2(history), *(_exit(history, client, each) for each in history.of(Exited))]
    warnings = [event.text for event in history.of(ClientCheck) if event.status == "warning"]
    for wait in history.of(Awaited):
        if wait.missing and wait.deposed is not None:
            if why := stayed_with(history, wait, wait.deposed):
                stall = f"stopped {doing(wait.missing)} for {wait.t - wait.began:.0f} s while {wait.holding}"
                warnings.append(f"{doer(history, client, wait.missing)} {stall}. {why}")
        elif wait.missing or wait.obstacle:
            checks.append(_unmet(history, client, wait))
    recovered = any(wait.stage == "healed" and not wait.missing for wait in history.of(Awaited))
    if recovered or any(event.status == "ok" for event in history.of(ClientCheck)):
        checks += [
            Check(NAME, None, f"{_NOT_CHECKED} {why}", not_checked=NAME)
            for why in _unwatched(history, client)
        ]
        if all(check.note for check in checks):
            habits = [
                f"{doer(history, client, h)} went on {doing(h)}" for e in history.of(Learnt) for h in e.habits
            ]
            checks.append(
                Check(NAME, True, sentences(listed(habits, 6) or "It went on working after each fault"))
            )
    elif all(check.note for check in checks):
        checks.append(Check(NAME, None, "Your service was not seen to recover, so nothing was proved."))
    checks += _restarts(history, client)
    if rare := [doing(habit) for learnt in history.of(Learnt) for habit in learnt.rare]:
        text = f"It had finished {listed(rare)} before the first fault, or did so too seldom to be expected to go on."
        checks.append(Check("habits", None, text, note=True))
    return checks, warnings


def _exit(history: History, client: ClientInfo, ended: Exited) -> Check:
    name = client.one(ended.instance)
    how = f"with exit code {ended.code}" if ended.code > 0 else f"on signal {-ended.code}"
    text = f"{name} crashed {how}" + (f": {ended.last_words}" if ended.last_words else "")
    if not ended.code:
        text = f"{name} ended before the run did, so nothing was proved"
    return Check("program", False if ended.code else None, text, symptoms(history, ended.t))


def _restarts(history: History, client: ClientInfo) -> Iterator[Check]:
    for instance in dict.fromkeys(each.instance for each in history.of(Orphaned)):
        first, *later = (each for each in history.of(Orphaned) if each.instance == instance)
        again = f", and {counted(len(later), 'more time')}" if later else ""
        text = (
            f"{client.one(instance)} exited with code {first.code} at {first.t:.1f} s, for lack of "
            f"{client.called(first.without)}{again}. kafkalab started it again, as its supervisor would."
        )
        yield Check("restarts", None, text, tuple(filter(None, [first.last_words])), note=True)


def _unmet(history: History, client: ClientInfo, wait: Awaited) -> Check:
    who, limit = doer(history, client, wait.missing), f"{wait.limit:g} s"
    when = f"while {wait.holding}" if wait.holding else "after the healing"
    if not (habit := wait.missing):
        return Check(
            f"{NAME} {when}", None, f"{who} was not expected to work {when}, since {wait.obstacle}", note=True
        )
    stopped = f"{'delivered its backlog and then ' * (wait.lack == 'backlog')}stopped {doing(habit)}"

    def no_verdict(text: str, name: str = NAME) -> Check:
        return Check(name, None, text, symptoms(history, wait.t))

    if wait.stage == "start":
        unfed = f"wrote nothing, and nothing wrote a new record to {habit.subject} for it to read,"
        lack = {"absent": never_did(habit), "unfed": unfed}.get(wait.lack, f"{stopped} before any fault")
        spec = history.start.spec
        admits = (
            f"The lab admits only clients that are set up for {spec.security_protocol}"
            if spec.secured
            else None
        )
        why = f": {wait.obstacle or wait.detail}" if wait.obstacle or wait.detail else ""
        why += f" ({wait.detail})" if wait.obstacle and habit.doing == "accepts" else ""
        text = f"{who} {lack} in {limit}, so nothing was proved{why}"
        return no_verdict(sentences(text, admits), "traffic")
    if wait.stage == "tracing":
        return no_verdict(
            f"outputs cannot be traced to inputs: {wait.detail}. Every input must give the same number of records "
            "with its id, which a filter or an aggregate does not. If your service needs another shape, give --feed",
            "pipeline",
        )
    if wait.stage == "listing":
        text = f"Loss could not be checked: {habit.subject} lists no record from after recovery. Flush each line."
        return Check("loss", None, text, not_checked="loss")
    if wait.stage == "joined_late":
        text = (
            f"the group {habit.subject} was not seen to commit on your topics both before the first fault "
            "and after the last. Name it and its topic with --group and --topic."
        )
        return Check(NAME, None, f"{_NOT_CHECKED} {text}", not_checked=NAME)
    if wait.obstacle:
        return no_verdict(f"{who} {stopped} {when}, but {wait.obstacle}. So nothing was proved")
    if wait.lack == "draining":
        return no_verdict(
            f"{who} was still delivering its backlog to {habit.subject} {limit} after Kafka was ready. The lab may not "
            "keep up with it on this machine, so nothing was proved. Lower its rate, or raise --recover-within"
        )
    if wait.lack == "moved":
        return no_verdict(
            f"{who} {stopped} and took up {wait.detail}, so the first may have been part of its start-up. Name the "
            "topics that it must keep writing with --topic"
        )
    late = f"had not recovered {limit} after Kafka was ready for it (--recover-within)"
    text = {
        "catch_up": f"{who} did not catch up in {limit}: {wait.detail}",
        "outputs": f"{who} did not finish its last inputs in {limit}: {wait.detail}",
    }.get(wait.stage, f"{who} {stopped} {when}, and {late}" + (f": {wait.detail}" if wait.detail else ""))
    cause = known_cause(history, wait)
    fault = f'The last fault was "{wait.fault}"' if wait.fault and not cause else None
    made = [each.verb for each in history.of(Fault) if each.verb.breaks and each.t < wait.t]
    fix = made[-1].fix if fault and made else None
    return Check(NAME, False, sentences(cause, text, fault, fix), symptoms(history, wait.t))


def _unwatched(history: History, client: ClientInfo) -> Iterator[str]:
    """What could have stopped unseen."""
    habits = [habit for learnt in history.of(Learnt) for habit in learnt.habits]
    if client.ends:
        return
    if client.instances > 1 and (idle := set(client.replicated) - {habit.instance for habit in habits}):
        if any(seen.instance for seen in history.of(ClientSeen)):
            who = client.called(sorted(idle))
            yield f"{who} showed no steady traffic before the first fault. Run fewer --instances."
        else:
            yield "only the tap tells the instances apart. Keep the tap, and run them outside containers."
    unread = {each.client for each in history.of(Undecoded) if "Fetch" in each.what}
    if unread - {each.client for each in history.of(Committed)} and not any(
        h.doing == "lists" for h in habits
    ):
        yield "the tap cannot read what your consumer fetches. List each id that it processes in KAFKALAB_SEEN."


def _of_format_2(history: History) -> Iterator[Check]:
    """Those histories hold finished sentences."""
    for event in history.of(ClientCheck):
        gap = (
            "skips" if event.name.startswith("skips") else NAME if "committed nothing" in event.text else None
        )
        if event.status in ("failed", "untested"):
            evidence = (*symptoms(history, event.t), *event.evidence)
            yield Check(event.name, False if event.status == "failed" else None, event.text, evidence)
        elif event.status == "unchecked":
            yield Check(event.name, None, event.text, not_checked=gap, note=not gap)
