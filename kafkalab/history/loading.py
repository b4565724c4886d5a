"""Reading a saved history back."""

import gc
import json
import struct
from array import array
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, cached_property
from operator import attrgetter
from pathlib import Path
from typing import Annotated, Any, BinaryIO, Self, TypeVar

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from kafkalab.errors import UsageError
from kafkalab.history.events import FOREIGN, FORMAT, End, Event, Read, Start, Write
from kafkalab.history.service_events import Listed, Removed
from kafkalab.history.wire_events import Produced, Stored
from kafkalab.history.writes import Writes

FILE_NAME = "history.jsonl"

# The lists of numbers in each kind of event. They are equally long, but for the optional ones when empty.
_LISTS: dict[type, tuple[str, ...]] = {
    Read: ("offsets", "ids"),
    Produced: ("digests", "offsets"),
    Stored: ("offsets", "digests", "ids"),
    Removed: ("offsets", "ids"),
    Listed: ("ids",),
}
_OPTIONAL = {(Produced, "offsets"), (Stored, "ids")}
_E = TypeVar("_E", bound=Event)
_WHAT_TO_GIVE = f"give a run's folder, or the {FILE_NAME} in it"


@dataclass(frozen=True)
class History:
    """All that a run recorded. `writes`, `reads` and the other `events` are each in time order.

    `complete` means that the run recorded its end and no line was cut off or taken out. `unknown_kinds` names the
    events that this release cannot read.
    """

    start: Start
    events: Sequence[Event]
    writes: Writes
    reads: Sequence[Read]
    complete: bool
    folder: Path | None
    duration: float
    unknown_kinds: tuple[str, ...] = ()

    @classmethod
    def from_events(cls, events: Iterable[Event]) -> Self:
        """Several threads record events, so they may come in any order. Those at one time keep theirs."""
        writes = Writes()
        reads: list[Read] = []
        others: list[Event] = []
        for event in events:
            if isinstance(event, Write):
                writes.add(event)
            elif isinstance(event, Read):
                reads.append(_packed(event))
            else:
                others.append(_packed(event))
        start = next((event for event in others if isinstance(event, Start)), None)
        if start is None:
            raise UsageError("these events are no history: none of them is a start event")
        writes.close()
        for kind in (reads, others):
            kind.sort(key=attrgetter("t"))
        before = len(writes) + len(reads) + len(others) - 1
        return cls(
            start=start,
            events=tuple(others),
            writes=writes,
            reads=tuple(reads),
            complete=any(isinstance(event, End) and (event.after or 0) <= before for event in others),
            folder=None,
            duration=max(kind[-1].t for kind in (writes, reads, others) if kind),
        )

    def of(self, kind: type[_E]) -> list[_E]:
        """The events of one class, in time order."""
        found: list[Any] = [*self.writes] if kind is Write else self._by_kind.get(kind, [])
        return found

    @cached_property
    def _by_kind(self) -> dict[type, list[Event]]:
        found: dict[type, list[Event]] = {}
        for event in (*self.events, *self.reads):
            found.setdefault(type(event), []).append(event)
        return found

    def broker_name(self, broker: int) -> str:
        """The name of the broker with this id, also of one that was added during the run."""
        return next((node.name for node in self.start.spec.brokers if node.id == broker), f"broker-{broker}")


def read_history(path: Path) -> History:
    """Open a run's folder or its history file. A last line that a crash cut off makes it incomplete."""
    try:
        file = path / FILE_NAME if path.is_dir() else path
        with file.open("rb") as stream, _collector_paused():
            lines = _Lines(stream, file)
            history = History.from_events(lines)
    except (OverflowError, struct.error):
        raise lines.damaged("an offset or id does not fit in 64 bits") from None
    except FileNotFoundError as error:
        raise UsageError(f"there is no {error.filename}", _WHAT_TO_GIVE) from None
    except OSError as error:
        raise UsageError(f"cannot read {error.filename or path}: {error.strerror}", _WHAT_TO_GIVE) from None
    complete = history.complete and not lines.torn
    return replace(history, folder=file.parent, complete=complete, unknown_kinds=tuple(lines.unknown_kinds))


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Events hold no cycles, and searching a million of them again and again takes a third of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class _Lines:
    """The events of an open file, one at a time, so that its text is never in memory at once."""

    def __init__(self, stream: BinaryIO, file: Path) -> None:
        self._stream = stream
        self._file = file
        self.torn, self._number = False, 1
        self.unknown_kinds: dict[str, None] = {}

    def __iter__(self) -> Iterator[Event]:
        yield self._start(self._stream.readline().removeprefix(BOM_UTF8))
        parse = _events().validator.validate_json
        for line in self._stream:
            self._number += 1
            try:
                event = parse(line)
            except ValidationError as error:
                self._excuse(line, error)
                continue
            if isinstance(event, Start):
                raise self.damaged("a second run starts here")
            names = _LISTS.get(type(event), ())
            for name in names[1:]:
                count = len(getattr(event, name))
                if count != len(getattr(event, names[0])) and (count or (type(event), name) not in _OPTIONAL):
                    raise self.damaged(f"its {names[0]} and {name} differ in number")
            yield event

    def _start(self, line: bytes) -> Event:
        if not line:
            raise UsageError(f"{self._file} is empty", "the run ended before it recorded anything")
        try:
            head = json.loads(line)
        except (ValueError, RecursionError):
            if line.startswith(b'{"t":') and not line.endswith(b"\n"):
                raise self.damaged("it is cut off, so the run recorded nothing") from None
            head = None
        if not isinstance(head, dict) or head.get("kind") != "start" or type(head.get("format")) is not int:
            raise UsageError(
                f"{self._file} is not a kafkalab history: it does not begin with a start event", _WHAT_TO_GIVE
            )
        if head["format"] > FORMAT:
            raise UsageError(
                f"{self._file} has format {head['format']}, and this kafkalab reads up to format {FORMAT}",
                "upgrade kafkalab",
            )
        try:
            return _events().validate_json(line)
        except ValidationError as error:
            raise self.damaged(_complaint(error)) from None

    def _excuse(self, line: bytes, error: ValidationError) -> None:
        """Pass over a blank line, and note a later version's event and a torn last line. Refuse anything else."""
        problem = error.errors()[0]
        if problem["type"] == "union_tag_invalid":
            self.unknown_kinds[problem["ctx"]["tag"]] = None
        elif line.isspace():
            pass
        elif problem["type"] == "json_invalid" and not line.endswith(b"\n"):
            self.torn = True
        else:
            raise self.damaged(_complaint(error)) from None

    def damaged(self, complaint: str) -> UsageError:
        return UsageError(
            f"{self._file}:{self._number} is damaged: {complaint}",
            "a history with a hole proves nothing: restore the file, or play the scenario again",
        )


@cache
def _events() -> TypeAdapter[Event]:
    return TypeAdapter(Annotated[Event, Field(discriminator="kind")], config=ConfigDict(allow_inf_nan=False))


def _complaint(error: ValidationError) -> str:
    first = error.errors()[0]
    if first["type"] == "json_invalid":
        return "it is not JSON"
    if not first["loc"]:
        return "it is not an event"
    return f"{'.'.join(map(str, first['loc']))}: {first['msg'].lower()}"


def _packed(event: _E) -> _E:
    """An array takes 8 bytes a number, where a list takes 40. Offsets mostly follow each other, and then take none."""
    packed: dict[str, Any] = {name: array("q", getattr(event, name)) for name in _LISTS.get(type(event), ())}
    if (offsets := packed.get("offsets")) and offsets[-1] - offsets[0] + 1 == len(offsets):
        run = range(offsets[0], offsets[-1] + 1)
        packed["offsets"] = run if offsets == array("q", run) else offsets
    if isinstance(event, Read) and max(event.ids, default=0) == FOREIGN == min(event.ids):
        packed["ids"] = array("b", event.ids)  # a service that writes to the lab's topic
    return replace(event, **packed) if packed else event
