"""The request never reaches the broker, and the client gets a well-formed error."""

from collections.abc import Iterator

from kafkalab.faults.requests.base import RequestStep
from kafkalab.forms.requests import ERROR, REFUSABLE_REQUEST, TIMES
from kafkalab.forms.step import Flaw, Syntax
from kafkalab.forms.units import DURATION
from kafkalab.forms.values import Key


class Refuse(RequestStep):
    """The request never reaches the broker. An error of a partition waits for a request that names a
    partition.

    In a group of KIP-848, `Heartbeat` means that protocol's own heartbeat, and a commit is refused with
    `STALE_MEMBER_EPOCH` in place of `REBALANCE_IN_PROGRESS`.
    """

    verb = action = "refuse"
    syntax = Syntax(
        "the request to answer with an error, like Produce",
        REFUSABLE_REQUEST,
        "request",
        {
            "with": Key(ERROR, "the error, like NOT_LEADER_OR_FOLLOWER", required=True),
            "times": Key(TIMES, "how many requests are refused; 1 if left out"),
            "for": Key(DURATION, "how long all are refused, from the first one on, like 5s"),
        },
        elsewhere=("reject",),
    )
    done = "{requests} {was} refused with {error}"

    with_: str
    times: int | None = None
    for_: float | None = None  # seconds

    @property
    def hits(self) -> int:
        return self.times or 1

    @property
    def seconds(self) -> float | None:
        return self.for_

    @property
    def error(self) -> str:
        return self.with_

    def flaws(self) -> Iterator[Flaw]:
        if self.times and self.for_:
            yield Flaw("for", 'refuse takes "for" or "times", and this has both', "keep one")
        if self.with_ == "DUPLICATE_SEQUENCE_NUMBER":
            message = f"a client takes {self.with_} for success, so it would be blamed for the loss"
            yield Flaw("with", message, "choose another error")

    def describe(self) -> str:
        extent = f" for {self.for_:g} s" if self.for_ else f" {self.hits:,} times" if self.hits > 1 else ""
        return f"refuse {self.request} with {self.with_}{extent}"
