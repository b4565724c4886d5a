"""Topics that the files themselves create. They only warn, since the verdict is about the defaults."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from kafkalab.audit.findings import Finding, warning
from kafkalab.audit.sources.compose.launch import read_launch
from kafkalab.audit.sources.compose.reading import ComposeReading
from kafkalab.compose_reader.text import Text
from kafkalab.phrases import counted, listed
from kafkalab.spec.cluster import MIN_ISR

_FACTOR = re.compile(r"""--replication-factor[ =]+["']?([0-9]{1,5})\b""")
_OWN_MIN_ISR = re.compile(r"min\.insync\.replicas=([0-9]{1,5})\b")


@dataclass(frozen=True)
class _Made:
    by: str
    place: Text
    name: str
    factor: int
    min_isr: int | None = None


def check(reading: ComposeReading) -> Iterator[Finding]:
    brokers = len(reading.brokers)
    alike: dict[tuple[str, int, int], list[_Made]] = {}
    for made in _made(reading):
        min_isr = made.min_isr or reading.effective[MIN_ISR].value or 1
        alike.setdefault((made.by, made.factor, min_isr), []).append(made)
    for (by, factor, min_isr), topics in alike.items():
        advice = f"give them {counted(min(max(3, min_isr + 1), brokers), 'replica')}"
        if factor > brokers:
            kind, fate = "topic-rf-above-brokers", f"That fails with {counted(brokers, 'broker')}."
        elif factor == 1 and brokers > 1:
            kind, fate = "topic-rf-1", "A partition is offline while its one broker is down."
        elif 1 < factor <= min_isr:
            kind = "topic-min-isr-equals-rf"
            fate = f"Their {MIN_ISR} is {min_isr}, so any one replica down refuses acks=all writes."
            if min_isr >= brokers:
                advice = f"give them a {MIN_ISR} of {factor - 1}, or add a broker and a replica"
        else:
            continue
        names = listed(list(dict.fromkeys(each.name for each in topics)))
        message = f"{by} makes {names} with {counted(factor, 'replica')}. {fate}"
        yield warning(kind, topics[0].place, message, advice)


def _made(reading: ComposeReading) -> Iterator[_Made]:
    for node in reading.brokers:
        for variable in ("KAFKA_CREATE_TOPICS", "CREATE_TOPICS"):
            if text := node.container.environment.get(variable):
                for name, factor in re.findall(r"(?<![\w.-])([\w.-]+):\d+:([0-9]{1,5})\b", text.value):
                    yield _Made(variable, text, name, int(factor))
    for service in reading.others:
        launch = read_launch(service)
        place = next((word for word in service.words if "--replication-factor" in word.value), launch.place)
        for command in re.split(r"kafka-topics|;|&&", launch.script):
            if factor := _FACTOR.search(command):
                name = re.search(r"""--topic[ =]+["']?(\w[\w.-]*)""", command)
                own = _OWN_MIN_ISR.search(command)
                min_isr = int(own[1]) if own else None
                yield _Made(service.name, place, name[1] if name else "topics", int(factor[1]), min_isr)
