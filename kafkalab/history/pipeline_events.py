"""What a pipeline was fed, and what came out of it. Part of the stored format, under the rules of `events.py`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple


class Input(NamedTuple):
    """One record that Kafka acknowledged to the lab. It was `sent` at that second, and its topic holds `copies`.

    `outputs` counts the records that have its id, and `distinct` their different contents. Each has a number for
    each entry of `Inputs.gives`.
    """

    id: str
    partition: int
    offset: int
    sent: float
    copies: int
    outputs: tuple[int, ...]
    distinct: tuple[int, ...]


class Yield(NamedTuple):
    """What one input gave before any fault: this many records in these topics together, `distinct` of them unlike."""

    topics: tuple[str, ...]
    outputs: int
    distinct: int


@dataclass(frozen=True, slots=True)
class Inputs:
    """Every input since the service began to read, once its outputs were read back as read_committed.

    If the service never caught up, `due` has the offset in each partition below which it was done with its inputs.
    """

    t: float
    gives: Sequence[Yield]
    inputs: Sequence[Input]
    due: Mapping[int, int] | None = None
    kind: Literal["inputs"] = "inputs"
