"""`retired`: no partition of any topic has a replica on a broker, and no new topic can get one."""

from collections.abc import Iterable

from kafkalab.expectations.expectation import Result, Tried
from kafkalab.forms.step import Syntax
from kafkalab.forms.targets import Mention, Target


class Retired(Tried):
    name, outages = "retired", ()
    syntax = Syntax("the brokers that hold no replica, and that new topics avoid")
    state: str = "retired"
    target: Target

    def describe(self) -> str:
        return f"{' and '.join(self.target)} retired"

    def mentions(self) -> Iterable[Mention]:
        yield Mention((), self.target, needs="broker")

    def problem(self, result: Result) -> str:
        return result.word
