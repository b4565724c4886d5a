"""Shapes on a time axis. Nothing here is markup: the template escapes every attribute and text."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import floor, log10

from kafkalab.report.formatting import shortened

# The server cannot measure text, so it allows this many pixels a character: enough for a wide 12 px font.
CHARACTER = 6.9
RIGHT_MARGIN = 14

Value = str | int | float


@dataclass(frozen=True)
class Shape:
    """One SVG element. A browser shows `tip` when the pointer rests on it."""

    tag: str
    attributes: Mapping[str, Value]
    text: str = ""
    tip: str = ""


@dataclass
class Canvas:
    """Panels are stacked from the top: each draws from `y` down and leaves `y` below itself.

    `keys` collects the styles that the legend must explain.
    """

    width: int
    left: int
    duration: float
    y: float = 0
    keys: set[str] = field(default_factory=set)
    back: list[Shape] = field(default_factory=list)
    middle: list[Shape] = field(default_factory=list)
    front: list[Shape] = field(default_factory=list)

    @property
    def right(self) -> int:
        return self.width - RIGHT_MARGIN

    @property
    def shapes(self) -> list[Shape]:
        return [*self.back, *self.middle, *self.front]

    def x(self, t: float) -> float:
        return self.left + min(1, max(0, t / self.duration)) * (self.right - self.left)

    def box(
        self, style: str, start: float, end: float, y: float, height: float, tip: str = "", **data: Value
    ) -> None:
        """A stretch of time, at least one pixel wide."""
        place = {"x": self.x(start), "y": y, "width": max(1, self.x(end) - self.x(start)), "height": height}
        self.keys.add(style)
        self.middle.append(shape("rect", style, place, data, tip=tip))

    def line(self, style: str, x1: float, y1: float, x2: float, y2: float, behind: bool = False) -> None:
        place = {"x1": x1, "y1": y1, "x2": x2, "y2": y2}
        (self.back if behind else self.middle).append(shape("line", style, place))

    def path(self, style: str, steps: str, tip: str = "", **data: Value) -> None:
        self.middle.append(shape("path", style, {"d": steps}, data, tip=tip))

    def text(self, style: str, x: float, y: float, text: str, tip: str = "", **data: Value) -> None:
        """`y` is the middle of the line."""
        self.front.append(shape("text", style, {"x": x, "y": y + 4}, data, text, tip))

    def caption(self, style: str, start: float, end: float, y: float, *choices: str) -> None:
        """The first of these texts that fits in a stretch of time, if any does."""
        room = self.x(end) - self.x(start) - 10
        if text := next((choice for choice in choices if length(choice) <= room), None):
            self.text(style, self.x(start) + 6, y, text)

    def beside(self, style: str, x: float, y: float, text: str, prefer_left: bool = False) -> None:
        """Text next to a point, on whichever side has room."""
        fits_left, fits_right = x - 6 - length(text) >= self.left, x + 6 + length(text) <= self.right
        if fits_left and (prefer_left or not fits_right):
            self.text(f"{style} end", x - 6, y, text)
        else:
            self.text(style, x + 6, y, text)

    def label(self, y: float, text: str, style: str = "", **data: Value) -> None:
        """A row's name, left of the axis."""
        short = shortened(text, int((self.left - 8) / CHARACTER))
        self.text(f"{style} end".strip(), self.left - 8, y, short, text if short != text else "", **data)

    def heading(self, title: str, remark: str) -> None:
        self.y += 14
        self.line("rule", 0, self.y, self.width, self.y, behind=True)
        self.text("heading", 0, self.y + 15, title)
        self.text(
            "quiet halo", self.left, self.y + 15, shortened(remark, int((self.right - self.left) / 6.4))
        )
        self.y += 31


class Rows:
    """Places labels in the first row where they cover no other."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._taken: list[list[tuple[float, float]]] = []

    def __len__(self) -> int:
        return len(self._taken)

    def place(self, left: float, right: float) -> int | None:
        for row, taken in enumerate(self._taken):
            if all(right + 6 <= start or end + 6 <= left for start, end in taken):
                taken.append((left, right))
                return row
        if len(self._taken) == self._most:
            return None
        self._taken.append([(left, right)])
        return len(self._taken) - 1


def shape(
    tag: str,
    style: str,
    place: Mapping[str, Value],
    data: Mapping[str, Value] | None = None,
    text: str = "",
    tip: str = "",
) -> Shape:
    attributes: dict[str, Value] = {"class": style} if style else {}
    attributes |= {
        key: round(value, 1) if isinstance(value, float) else value for key, value in place.items()
    }
    attributes |= {f"data-{key.replace('_', '-')}": value for key, value in (data or {}).items()}
    return Shape(tag, attributes, text, tip)


def length(text: str) -> float:
    return len(text) * CHARACTER


def round_step(extent: float, most: int) -> float:
    """The least 1, 2 or 5 times a power of ten that divides `extent` into at most `most` parts."""
    power = 10.0 ** floor(log10(extent / most))
    return next(power * factor for factor in (1, 2, 5, 10) if extent / (power * factor) <= most)
