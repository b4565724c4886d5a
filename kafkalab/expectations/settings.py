"""`settings`: the values that are in force for the topic, whether they are its own or the cluster's."""

from kafkalab.expectations.expectation import Tried
from kafkalab.forms.settings import TOPIC_SETTINGS, as_text
from kafkalab.forms.step import Syntax


class Settings(Tried):
    name, outages = "settings", ()
    syntax = Syntax(
        "the topic's settings as every broker has them, like {min_isr: 2}",
        as_text(TOPIC_SETTINGS, "this expects nothing, so it could never fail"),
        "config",
    )
    state: str = "as expected"
    config: dict[str, str]

    def describe(self) -> str:
        return ", ".join(f"{key}={value}" for key, value in self.config.items())
