"""The request is kept back and the client's side closes. The broker's side stays open, for a late delivery."""

from kafkalab.faults.requests.base import RequestStep
from kafkalab.forms.requests import REQUEST
from kafkalab.forms.step import Syntax
from kafkalab.forms.targets import NAME
from kafkalab.forms.values import Key


class Hold(RequestStep):
    """The client's connection closes, and the broker's side stays open. A request that is still held when the
    steps end is dropped.

    While an `EndTxn` is held, `await` and `at` pass over the writes and transactions of other producers.
    """

    verb = action = "hold"
    syntax = Syntax(
        "the request to keep back, like EndTxn",
        REQUEST,
        "request",
        {"as": Key(NAME, "a name for the request, by which release delivers it")},
    )
    done = "{requests} {was} held back"

    as_: str | None = None

    def describe(self) -> str:
        return super().describe() + (f" as {self.as_}" if self.as_ else "")
