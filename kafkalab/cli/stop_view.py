"""The answer to `audit --stop`, as text for a terminal and as JSON."""

from typing import Any

from kafkalab.audit.findings import Severity
from kafkalab.audit.live.losses import stops
from kafkalab.audit.live.stopping import Stopping
from kafkalab.cli import live_view
from kafkalab.cli.audit_page import Page, finding_document, show_finding, unchecked
from kafkalab.phrases import listed


def reason(stopping: Stopping) -> str:
    label, loss = stopping.loss.label, stopping.loss
    if stopping.passed:
        return f"{label} can be stopped now.{unchecked(stopping.findings)}"
    harm = ["the quorum has no majority"] * (loss.quorum is False)
    harm += live_view.harms(stops(stopping.cluster, loss))
    if harm:
        return f"{label} cannot be stopped now. Without that, {'; '.join(harm)}."
    errors = listed(each.kind for each in stopping.findings if each.severity is Severity.ERROR)
    return f"{label} cannot be shown to be safe to stop now: {errors}."


def document(stopping: Stopping) -> dict[str, Any]:
    return {
        "format": 1,
        "bootstrap_server": stopping.cluster.snapshot.address,
        "passed": stopping.passed,
        "reason": reason(stopping),
        **live_view.outage(stopping.cluster, stopping.loss),
        "findings": list(map(finding_document, stopping.findings)),
    }


def show(stopping: Stopping) -> None:
    page = Page()
    live_view.heading(page, stopping.cluster)
    for finding in stopping.findings:
        show_finding(page, finding)
    page.line()
    page.wrapped(reason(stopping), ("PASS", "bold green") if stopping.passed else ("FAIL", "bold red"))
