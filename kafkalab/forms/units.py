"""Quantities as people write them: `1.5 s`, `50 kB/s`, `20%`."""

import re
from collections.abc import Mapping
from decimal import Decimal

from kafkalab.errors import Problem
from kafkalab.forms.values import Form, Schema, mistake, text_of, wrong_kind
from kafkalab.yaml_input import Value, quote

MAX_SECONDS = 24 * 3600
SHORTEST_DELAY, LONGEST_DELAY, DELAY_RANGE = 0.001, 60, "give 1ms to 60s, like 200ms"
MAX_RECORD_BYTES = 10_000_000
MAX_RECORDS_A_SECOND = 100_000

_NUMBER = r"[0-9]{1,15}(?:_[0-9]{3}){0,4}(?:\.[0-9]{1,9})?|\.[0-9]{1,9}"
_SECONDS: dict[str, Decimal | int] = {
    "ms": Decimal("0.001"),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    "h": 3600,
}
# No "kb" or "Mb": to half of their readers those are bits.
_BYTES = {"": 1, "B": 1, "bytes": 1, "kB": 1000, "KB": 1000, "KiB": 1024, "MB": 1000**2, "MiB": 1024**2}
_BYTES_A_SECOND = _BYTES | {f"{unit}/s": factor for unit, factor in _BYTES.items() if unit}
_RECORDS_A_SECOND = {"": 1, "/s": 1}


def _amount_in(text: str, units: Mapping[str, Decimal | int]) -> Decimal | None:
    match = re.fullmatch(rf"({_NUMBER})\s*(\S*)", text)
    return Decimal(match[1]) * units[match[2]] if match and match[2] in units else None


def _amount(value: Value, units: Mapping[str, Decimal | int], wanted: str, fix: str) -> Decimal:
    if (amount := _amount_in(text_of(value, wanted, fix), units)) is None:
        raise wrong_kind(value, wanted, fix)
    return amount


def _duration(value: Value, problems: list[Problem]) -> float:
    fix = "write it like 2s, 500ms or 1m"
    text = text_of(value, "a duration", fix)
    if re.fullmatch(_NUMBER, text):
        raise mistake(value, f"the duration {text} has no unit", f"write {text}s or {text}ms")
    seconds = _amount(value, _SECONDS, "a duration", fix)
    if not 0 < seconds <= MAX_SECONDS:
        raise mistake(value, f"the duration {quote(text)} is out of range", "give more than 0s, up to 24h")
    return float(seconds)


def _delay(value: Value, problems: list[Problem]) -> float:
    seconds = _duration(value, problems)
    if not SHORTEST_DELAY <= seconds <= LONGEST_DELAY:
        raise mistake(value, f"a delay of {seconds:g} s is out of range", DELAY_RANGE)
    return seconds


def seconds_in(text: str) -> float | None:
    """A duration that stands in no file. None if it is not one."""
    seconds = _amount_in(text, _SECONDS)
    return None if seconds is None else float(seconds)


def _whole_bytes(value: Value, units: Mapping[str, int], wanted: str, fix: str) -> int:
    amount = _amount(value, units, wanted, fix)
    text = text_of(value, wanted, fix)
    # A byte has no parts, so "50.000" is a thousands mark and not fifty.
    if re.fullmatch(r"[0-9]*\.[0-9]+\s*(B|bytes)?(/s)?", text) and not text.endswith(".0"):
        raise mistake(value, f"{quote(text)} is not a whole number of bytes", fix)
    return round(amount)


def _bandwidth(value: Value, problems: list[Problem]) -> int:
    rate = _whole_bytes(value, _BYTES_A_SECOND, "bytes a second", "write it like 50000, 50kB or 50 kB/s")
    if rate < 1:
        raise mistake(value, "a throttle needs a rate above 0", "to stop all traffic, use cut")
    return rate


def _size(value: Value, problems: list[Problem]) -> int:
    size = _whole_bytes(value, _BYTES, "a size in bytes", "write it like 1000 or 1kB")
    if size > MAX_RECORD_BYTES:
        raise mistake(value, f"a record of {size:,} bytes is too large", "give up to 10 MB")
    return size


def _pace(value: Value, problems: list[Problem]) -> float:
    rate = _amount(value, _RECORDS_A_SECOND, "records a second", "write it like 200 or 200/s")
    if not 0 < rate <= MAX_RECORDS_A_SECOND:
        fix = f"give more than 0, up to {MAX_RECORDS_A_SECOND:,}"
        raise mistake(value, f"a rate of {rate} records a second is out of range", fix)
    return float(rate)


def _share(value: Value, problems: list[Problem]) -> float:
    share = _amount(value, {"%": Decimal("0.01")}, "a percentage", "write it like 20%")
    if share >= 1:
        raise mistake(value, "keeping 100% or more loses nothing", "keep less, like 20%")
    return float(share)


def _written(units: Mapping[str, object], **numeric: int) -> Schema:
    pattern = rf"^({_NUMBER})\s*({'|'.join(units)})$"
    return {"type": ["string", "number"] if numeric else "string", "pattern": pattern, **numeric}


def _digits(number: float, times: int = 1) -> str:
    """Exact, and with no exponent."""
    return f"{(Decimal(str(number)) * times).normalize():f}"


def _as_duration(seconds: float) -> str:
    return f"{_digits(seconds)}s" if seconds == int(seconds) else f"{_digits(seconds, 1000)}ms"


DURATION = Form(_duration, _written(_SECONDS), _as_duration)
DELAY = Form(_delay, _written(_SECONDS), _as_duration)
BANDWIDTH = Form(_bandwidth, _written(_BYTES_A_SECOND, minimum=1))
SIZE = Form(_size, _written(_BYTES, minimum=0, maximum=MAX_RECORD_BYTES))
PACE = Form(
    _pace,
    _written(_RECORDS_A_SECOND, exclusiveMinimum=0, maximum=MAX_RECORDS_A_SECOND),
    lambda rate: f"{_digits(rate)}/s",
)
SHARE = Form(_share, _written({"%": None}), lambda share: f"{_digits(share, 100)}%")
