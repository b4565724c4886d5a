"""Every client's SASL session runs out. It must log in again (KIP-368), or the broker hangs up on it."""

from kafkalab.faults.disturbances.base import Disturbance
from kafkalab.faults.drawing import Drawn, Draws
from kafkalab.forms.step import Syntax
from kafkalab.forms.values import whole
from kafkalab.spec.cluster import ClusterSpec

SETTING, BRIEF = "connections.max.reauth.ms", "5000"
# Seconds.
_LONGEST = 60


def session(spec: ClusterSpec) -> float | None:
    """How many seconds a login lasts, if the lab has logins and that is short enough to wait for."""
    given = spec.settings.get(SETTING, "")
    seconds = int(given) / 1000 if spec.sasl_mechanism and given.isdecimal() else 0
    return seconds if 0 < seconds <= _LONGEST else None


class ExpireLogins(Disturbance):
    """It needs SASL, and a `connections.max.reauth.ms` of a minute or less. Your service must log in again."""

    verb = "expire_logins"
    syntax = Syntax("how many times each client's login runs out", whole(1, 100), "times")
    family = "connections"
    done = "let each login run out {manner}"
    fix = "A client must log in again before its session ends, or connect again afterwards: upgrade yours"

    times: int

    def describe(self) -> str:
        return f"let each login run out {'once' if self.times == 1 else f'{self.times} times'}"

    @classmethod
    def unfit(cls, spec: ClusterSpec) -> tuple[str, str] | None:
        if not spec.sasl_mechanism:
            return "the lab has no logins", "add --security-protocol SASL_SSL"
        if not session(spec):
            return f"the lab's logins do not run out within {_LONGEST} s", f"add --set {SETTING}={BRIEF}"
        return None

    @classmethod
    def drawn(cls, spec: ClusterSpec, draws: Draws) -> Drawn:
        return draws.one_of((1, 3)), {}
