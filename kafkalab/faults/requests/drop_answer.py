"""The broker does what was asked, and the client's connection closes unanswered."""

from kafkalab.faults.requests.base import RequestStep
from kafkalab.forms.requests import REQUEST, TIMES
from kafkalab.forms.step import Syntax
from kafkalab.forms.values import Key


class DropAnswer(RequestStep):
    """The broker does what was asked, and the client's connection closes unanswered."""

    verb = action = "drop_answer"
    syntax = Syntax(
        "the request whose answer is lost, like Produce",
        REQUEST,
        "request",
        {"times": Key(TIMES, "how many answers are lost; 1 if left out")},
    )
    done = "{requests} {was} left unanswered"

    times: int = 1

    @property
    def hits(self) -> int:
        return self.times

    def describe(self) -> str:
        return f"drop {'the answer' if self.times == 1 else f'{self.times:,} answers'} to {self.request}"
