"""`reads` and `commits`: what a consumer meets."""

from kafkalab.expectations.expectation import Tried
from kafkalab.forms.step import Syntax
from kafkalab.forms.values import choice


class Reads(Tried):
    name, outages = "reads", ("frozen",)
    syntax = Syntax("what a reader sees: advancing or frozen", choice(name, "advancing", "frozen"), "state")


class Commits(Tried):
    name, outages = "commits", ("stalled",)
    syntax = Syntax("what a commit meets: accepted or stalled", choice(name, "accepted", "stalled"), "state")
