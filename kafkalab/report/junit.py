"""JUnit XML: a suite per run, and a case per expectation and check."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal
from xml.etree import ElementTree

from kafkalab.phrases import printable
from kafkalab.report.formatting import lab_records_line, records_line, service_line
from kafkalab.verdict.result import RunResult

Outcome = Literal["failure", "error", "skipped"]

_OUTCOMES: dict[str, Outcome] = {"fail": "failure", "error": "error", "skipped": "skipped"}


@dataclass(frozen=True)
class _Case:
    name: str
    outcome: Outcome | None = None
    message: str = ""
    detail: Sequence[str | None] = ()
    seconds: float = 0


def junit_xml(results: Sequence[RunResult]) -> str:
    root = ElementTree.Element("testsuites", name="kafkalab")
    totals = Counter(result.title for result in results)
    so_far: Counter[str] = Counter()
    everything: list[_Case] = []
    for result in results:
        # CI servers merge cases of one name, which would let a later pass hide a failure.
        so_far[result.title] += 1
        name = f"{result.title} #{so_far[result.title]}" if totals[result.title] > 1 else result.title
        cases = _cases(result)
        everything += cases
        root.append(_suite(name, result, cases))
    root.attrib |= _counts(everything, sum(result.seconds for result in results))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def _cases(result: RunResult) -> list[_Case]:
    cases = [*_expectations(result), *_checks(result)]
    outcome = _OUTCOMES.get(result.verdict)
    # A reader must reach the run's verdict from the cases alone.
    if not cases or (outcome and not any(case.outcome == outcome == "failure" for case in cases)):
        cases.append(_Case("run", outcome, result.reason or result.verdict, result.notes))
    return cases


def _expectations(result: RunResult) -> Iterator[_Case]:
    """An action is a case only when it went wrong. A skipped step is among the checks."""
    for place, step in enumerate(result.steps, 1):
        name = f"step {place}: {step.step}"
        if step.ok is False:
            detail = (step.problem, step.cause, step.why)
            yield _Case(name, _went_wrong(result), step.problem or "it did not hold", detail, step.seconds)
        elif step.ok and step.verb == "expect":
            yield _Case(name, seconds=step.seconds)


def _checks(result: RunResult) -> Iterator[_Case]:
    for check in result.checks:
        outcome = None if check.ok else "skipped" if check.ok is None else _went_wrong(result)
        whose = " (the lab's own records)" if result.client and not check.yours else ""
        yield _Case(f"check: {check.name}{whose}", outcome, check.text, (check.text, *check.evidence))


def _went_wrong(result: RunResult) -> Outcome:
    """In a run with no verdict, what went wrong is not held against Kafka."""
    return "error" if result.verdict == "error" else "failure"


def _suite(name: str, result: RunResult, cases: Sequence[_Case]) -> ElementTree.Element:
    suite = ElementTree.Element("testsuite", {"name": printable(name)} | _counts(cases, result.seconds))
    properties = ElementTree.SubElement(suite, "properties")
    for key, value in _properties(result):
        ElementTree.SubElement(properties, "property", name=key, value=printable(value))
    for case in cases:
        element = ElementTree.SubElement(
            suite,
            "testcase",
            classname=printable(f"kafkalab.{name}"),
            name=printable(case.name),
            time=f"{case.seconds:.3f}",
        )
        if case.outcome:
            entry = ElementTree.SubElement(element, case.outcome, message=printable(case.message))
            entry.text = printable("\n".join(filter(None, case.detail)))
    if result.verdict != "skipped":
        figures = [records_line(result.records)]
        if result.client:
            figures = [f"your service: {service_line(result)}", lab_records_line(result.records)]
        lines = [
            *figures,
            *filter(None, [result.proved]),
            *result.notes,
            *(f"warning: {text}" for text in result.warnings),
        ]
        ElementTree.SubElement(suite, "system-out").text = printable("\n".join(lines))
    return suite


def _properties(result: RunResult) -> Iterator[tuple[str, str]]:
    yield "verdict", result.verdict
    if result.version:
        yield "kafkalab", result.version
    if result.spec:
        yield from (("kafka", result.spec.kafka), ("mode", result.spec.mode), ("timers", result.spec.timers))
        if phase := result.spec.phase:
            yield from (("phase", phase), ("versions", ", ".join(result.spec.versions)))
    if result.lab:
        yield "runtime", result.lab.runtime
    if result.folder:
        yield "folder", str(result.folder)


def _counts(cases: Sequence[_Case], seconds: float) -> dict[str, str]:
    outcomes = Counter(case.outcome for case in cases)
    return {
        "tests": str(len(cases)),
        "failures": str(outcomes["failure"]),
        "errors": str(outcomes["error"]),
        "skipped": str(outcomes["skipped"]),
        "time": f"{seconds:.3f}",
    }
