"""The type and the range of each of Kafka's settings, from a table that is generated from Kafka's jars."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

TABLE = Path(__file__).with_name("definitions.tsv")
_BITS = {"SHORT": 15, "INT": 31, "LONG": 63}
_WHOLE = re.compile(r"[-+]?[0-9]{1,30}")
_DECIMAL = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?[dDfF]?")


@dataclass(frozen=True)
class Definition:
    """`rule` is as Kafka prints it: `[1,...]`, `[0,...,1]` or `[compact, delete]`."""

    type: str
    rule: str
    default: str

    def wants(self, value: str) -> str | None:
        """What the value must be, when it is not."""
        if self.type == "BOOLEAN":
            return None if value.lower() in ("true", "false") else "true or false"
        if self.type in ("STRING", "LIST"):
            return self._wants_choice(value)
        low, high = (end.strip("[,") for end in self.rule.partition("]")[0].partition(",...")[::2])
        if self.type == "DOUBLE":
            if not _DECIMAL.fullmatch(value):
                return "a number"
            fits = float(low or "-inf") <= float(value.rstrip("dDfF")) <= float(high or "inf")
            return None if fits else f"a number from {low}" + (f" to {high}" if high else "")
        limit = 2 ** _BITS[self.type]
        least, most = int(low or -limit), int(high or limit - 1)
        if not _WHOLE.fullmatch(value):
            return "a whole number"
        if least <= int(value) <= most or self.rule.endswith(f" or {value}"):
            return None
        return f"a whole number from {least} to {most}"

    def _wants_choice(self, value: str) -> str | None:
        any_case, _, listed = self.rule.removesuffix("]").partition("[")
        given = [value] if self.type == "STRING" else value.split(",") if value else []
        if all((each.upper() if any_case else each).strip() in listed.split(", ") for each in given):
            return None
        return f"{'one' if self.type == 'STRING' else 'some'} of {listed}"


def minor(version: str) -> str:
    return ".".join(version.split(".")[:2])


@cache
def definitions(version: str) -> dict[str, Definition]:
    """For one of the versions that kafkalab runs. Settings that take any text are left out."""
    rows = (line.split("\t") for line in TABLE.read_text(encoding="ascii").splitlines())
    return {name: Definition(*rest) for name, *rest, holders in rows if minor(version) in holders.split()}
