"""What the audit could not read, and what the image will not."""

from collections.abc import Iterator, Mapping

from kafkalab.audit.checks.replication import good_settings, replication_edits
from kafkalab.audit.checks.unread import unknowns
from kafkalab.audit.findings import Edit, Finding, Severity, lines_to_add, warning
from kafkalab.audit.nodes import UNCLEAN
from kafkalab.audit.sources.compose.node import ComposeNode
from kafkalab.audit.sources.compose.reading import ComposeReading
from kafkalab.audit.sources.compose.variables import Ignored
from kafkalab.phrases import listed

_MAX_IGNORED = 8


def check(reading: ComposeReading, survive: int) -> Iterator[Finding]:
    good = good_settings(reading, survive)
    yield from unknowns(reading, survive)
    yield from _ignored(reading, good | {UNCLEAN: "false"})
    yield from _unset(reading)


def _ignored(reading: ComposeReading, good: Mapping[str, str]) -> Iterator[Finding]:
    by_variable: dict[str, list[tuple[ComposeNode, Ignored]]] = {}
    for node in reading.nodes:
        for each in node.ignored:
            by_variable.setdefault(each.variable, []).append((node, each))
    ranked = sorted(by_variable.values(), key=lambda cases: cases[0][1].setting not in good)
    for cases in ranked[:_MAX_IGNORED]:
        node, first = cases[0]
        message = (
            f"{first.variable} has no effect on {listed([each.name for each, _ in cases])}: {first.why}."
        )
        if first.setting in good and node.value(first.setting):
            message += f" {first.setting} stays {node.value(first.setting)}."
        edits: tuple[Edit, ...] = ()
        advice = f"remove {first.variable}"
        if first.setting in good:
            # The value that was meant may be a poor one, and must not undo another finding's fix.
            edits = replication_edits(reading, [first.setting], good)
        elif not first.outranked:
            advice = f"set it this way: {lines_to_add(node, {first.setting: 'VALUE'})[0]}"
        severity = Severity.WARNING if first.setting in good else Severity.NOTE
        yield Finding(severity, "ignored-setting", first.place, message, advice, edits, first.setting)


def _unset(reading: ComposeReading) -> Iterator[Finding]:
    """Listeners that could not be checked. They are no reason to withhold a verdict on the settings."""
    for node in reading.brokers:
        for name in ("advertised.listeners", "advertised.host.name", "listeners"):
            setting = node.settings.get(name)
            if setting and setting.value is None:
                message = f"The listeners of {node.name} were not checked: {setting.why}."
                advice = "write the addresses in the file, or set the variable"
                yield warning("unchecked-listeners", setting, message, advice)
                return
