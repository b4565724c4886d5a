"""The steps that change what a cluster is made of: its version, its metadata store and its members."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from kafkalab.errors import Problem, UsageError
from kafkalab.forms.step import Action, NodeAction, Step, Syntax
from kafkalab.forms.values import Form, Key, choice, is_null, mistake, text_of
from kafkalab.spec import changes, versions
from kafkalab.spec.cluster import ClusterSpec, NodeSpec
from kafkalab.yaml_input import Scalar, Value, quote

FINALIZE, BACK = "finalize", "back"
# No request could wait for a change that takes this long, so there is no `at`.
_NAMING = {"as": Action.shared["as"], **Step.shared}


class Change(Step):
    def applied(self, spec: ClusterSpec, candidates: Sequence[NodeSpec]) -> ClusterSpec:
        """The spec afterwards, or `UsageError`. `candidates` are the nodes that its target may stand for."""
        raise NotImplementedError

    def describe(self) -> str:
        raise NotImplementedError


def _version(value: Value, problems: list[Problem]) -> str:
    text = text_of(value, "a Kafka version, or finalize", "write it like 4.3").lower()
    try:
        return text if text == FINALIZE else versions.resolve(text)
    except UsageError as error:
        raise mistake(
            value, f"unknown Kafka version {quote(text)}", f"{error.advice[0]}, {FINALIZE}"
        ) from None


class Upgrade(Change):
    """`finalize` raises the features to the version that the nodes run."""

    verb = "upgrade"
    syntax = Syntax(
        "the Kafka version to restart every node on, or finalize",
        Form(_version, {"type": ["string", "number"]}),
        "to",
    )
    to: str

    def applied(self, spec: ClusterSpec, candidates: Sequence[NodeSpec]) -> ClusterSpec:
        if self.to == FINALIZE:
            return changes.finalized(spec)
        if spec.versions == [self.to]:
            raise UsageError(
                f"the nodes run Kafka {self.to} already", "pin an older kafka in the cluster block"
            )
        return changes.upgraded(spec, self.to)

    def describe(self) -> str:
        return "finalize the upgrade" if self.to == FINALIZE else f"restart every node on Kafka {self.to}"


class Migrate(Change):
    verb = "migrate"
    syntax = Syntax(
        "the phase to migrate to from ZooKeeper, or back", choice("a phase", *changes.PHASES, BACK), "to"
    )
    to: str

    def applied(self, spec: ClusterSpec, candidates: Sequence[NodeSpec]) -> ClusterSpec:
        if self.to == BACK:
            return changes.migrated_back(spec)
        if not changes.phases_to(spec, self.to):
            raise UsageError(f"the migration is in {self.to} already", "name a later phase")
        return changes.migrated(spec, self.to)

    def describe(self) -> str:
        return "migrate back to ZooKeeper" if self.to == BACK else f"migrate to {self.to}"


def one_node(role: str) -> Syntax:
    def read(value: Value, problems: list[Problem]) -> dict[str, Any]:
        if not (is_null(value) or (isinstance(value, Scalar) and value.text.lower() in ("1", "true"))):
            raise mistake(value, f"add_{role} adds one {role}", f"write add_{role}: 1, in a step for each")
        return {}

    schema = {"type": ["integer", "boolean", "string", "null"], "enum": [1, "1", True, None]}
    return Syntax(f"1, to add one {role}", Form(read, schema, lambda _: 1), None)


class AddController(Action, Change):
    """It needs a dynamic quorum, and waits until the new controller votes."""

    verb = "add_controller"
    syntax = one_node("controller")
    shared: ClassVar[Mapping[str, Key]] = _NAMING

    def applied(self, spec: ClusterSpec, candidates: Sequence[NodeSpec]) -> ClusterSpec:
        return changes.with_controller(spec)

    def describe(self) -> str:
        return "add a controller"


class Remove(NodeAction, Change):
    """Afterwards, only an expectation can name the node."""

    verb = "remove"
    syntax = Syntax("the broker to retire, or the controller to take out of a dynamic quorum")
    shared: ClassVar[Mapping[str, Key]] = _NAMING

    def applied(self, spec: ClusterSpec, candidates: Sequence[NodeSpec]) -> ClusterSpec:
        """Which node a word like `leader` removes is known only in the run, so then every name stays valid."""
        if not candidates:
            return spec
        after = changes.removed(spec, candidates[-1])
        return after if len(candidates) == 1 else spec

    def describe(self) -> str:
        return f"remove {', '.join(self.target)}"


CHANGES = (Upgrade, Migrate, AddController, Remove)
