"""`transactions` and `committed_reads`: what a transactional producer and a read_committed consumer meet."""

from kafkalab.expectations.expectation import Tried
from kafkalab.forms.step import Syntax
from kafkalab.forms.values import choice


class Transactions(Tried):
    name, outages = "transactions", ("stalled",)
    syntax = Syntax(
        "what a transaction meets: accepted or stalled", choice(name, "accepted", "stalled"), "state"
    )


class CommittedReads(Tried):
    # `frozen` needs a record that other readers do get, which no mere change of leader gives.
    name, outages = "committed_reads", ()
    syntax = Syntax(
        "what a read_committed reader sees: advancing or frozen", choice(name, "advancing", "frozen"), "state"
    )
