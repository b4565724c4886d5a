"""Reading a saved history back."""

import gc
import json
from array import array
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import Annotated, Any, BinaryIO, Self, TypeVar

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from kafkalab.errors import UsageError
from kafkalab.history.events import FORMAT, End, Event, Read, Start, Write
from kafkalab.history.wire_events import Produced, Stored

FILE_NAME = "history.jsonl"

_Listing = TypeVar("_Listing", bound=Read | Produced | Stored)
_E = TypeVar("_E", bound=Event)
_WHAT_TO_GIVE = f"give a run's folder, or the {FILE_NAME} in it"


@dataclass(frozen=True)
class History:
    """All that a run recorded. `writes`, `reads` and the other `events` are each in time order.

    `complete` means that the run recorded its end and no line was cut off. `unknown_kinds` names the events
    that this release cannot read.
    """

    start: Start
    events: Sequence[Event]
    writes: Sequence[Write]
    reads: Sequence[Read]
    complete: bool
    folder: Path | None
    duration: float
    unknown_kinds: tuple[str, ...] = ()

    @classmethod
    def from_events(cls, events: Iterable[Event]) -> Self:
        """Several threads record events, so they may come in any order. Those at one time keep theirs."""
        writes: list[Write] = []
        reads: list[Read] = []
        others: list[Event] = []
        for event in events:
            if isinstance(event, Write):
                writes.append(event)
            elif isinstance(event, Read):
                reads.append(_packed(event))
            else:
                others.append(_packed(event) if isinstance(event, Produced | Stored) else event)
        start = next((event for event in others if isinstance(event, Start)), None)
        if start is None:
            raise UsageError("these events are no history: none of them is a start event")
        for kind in (writes, reads, others):
            kind.sort(key=attrgetter("t"))
        return cls(
            start=start,
            events=tuple(others),
            writes=tuple(writes),
            reads=tuple(reads),
            complete=any(isinstance(event, End) for event in others),
            folder=None,
            duration=max(kind[-1].t for kind in (writes, reads, others) if kind),
        )

    def of(self, kind: type[_E]) -> list[_E]:
        """The events of one class, in time order."""
        pool = self.writes if kind is Write else self.reads if kind is Read else self.events
        return [event for event in pool if isinstance(event, kind)]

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
        self.torn = False
        self.unknown_kinds: dict[str, None] = {}

    def __iter__(self) -> Iterator[Event]:
        yield self._start(self._stream.readline().removeprefix(BOM_UTF8))
        parse = _events().validator.validate_json
        for number, line in enumerate(self._stream, start=2):
            try:
                event = parse(line)
            except ValidationError as error:
                self._excuse(number, line, error)
                continue
            if isinstance(event, Start):
                raise self._damaged(number, "a second run starts here")
            yield self._checked(number, event) if isinstance(event, Read | Produced | Stored) else event

    def _start(self, line: bytes) -> Event:
        if not line:
            raise UsageError(f"{self._file} is empty", "the run ended before it recorded anything")
        try:
            head = json.loads(line)
        except (ValueError, RecursionError):
            if line.startswith(b'{"t":') and not line.endswith(b"\n"):
                raise self._damaged(1, "it is cut off, so the run recorded nothing") from None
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
            raise self._damaged(1, _complaint(error)) from None

    def _excuse(self, number: int, line: bytes, error: ValidationError) -> None:
        """Pass over a blank line, and note a later version's event and a torn last line. Refuse anything else."""
        problem = error.errors()[0]
        if problem["type"] == "union_tag_invalid":
            self.unknown_kinds[problem["ctx"]["tag"]] = None
        elif line.isspace():
            pass
        elif problem["type"] == "json_invalid" and not line.endswith(b"\n"):
            self.torn = True
        else:
            raise self._damaged(number, _complaint(error)) from None

    def _checked(self, number: int, event: Read | Produced | Stored) -> Event:
        name = _beside_offsets(event)
        unplaced = isinstance(event, Produced) and not event.offsets
        if len(event.offsets) != len(getattr(event, name)) and not unplaced:
            raise self._damaged(number, f"its offsets and {name} differ in number")
        try:
            return _packed(event)
        except OverflowError:
            raise self._damaged(number, "an offset or id does not fit in 64 bits") from None

    def _damaged(self, number: int, complaint: str) -> UsageError:
        return UsageError(
            f"{self._file}:{number} is damaged: {complaint}",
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


def _beside_offsets(event: Read | Produced | Stored) -> str:
    return "ids" if isinstance(event, Read) else "digests"


def _packed(event: _Listing) -> _Listing:
    """An array takes 8 bytes a number, where a list takes 40."""
    lists = (
        name for name in ("offsets", _beside_offsets(event)) if not isinstance(getattr(event, name), array)
    )
    arrays: dict[str, Any] = {name: array("q", getattr(event, name)) for name in lists}
    return replace(event, **arrays) if arrays else event
