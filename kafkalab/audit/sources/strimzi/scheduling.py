"""What a group's pod template demands of Kubernetes' scheduler. What it only prefers binds nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from kafkalab.audit.sources.strimzi.groups import Group
from kafkalab.audit.sources.strimzi.resources import Resource
from kafkalab.compose_reader.documents import refuse
from kafkalab.errors import suggest
from kafkalab.yaml_input import Place

MACHINE = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"

# Other names under which a machine has the same value.
_SAME = {"metadata.name": MACHINE, "failure-domain.beta.kubernetes.io/zone": ZONE}
_OPERATORS = ("In", "NotIn", "Exists", "DoesNotExist")


@dataclass(frozen=True)
class Rule:
    """An affinity or a spread constraint. A *domain* is the machines that have one value of the label `key`.

    `selected` are the groups whose pods it counts. `skew` and `domains` are a spread's maxSkew and minDomains.
    """

    key: str
    selected: tuple[Group, ...]
    place: Place
    skew: int = 1
    domains: int = 1


@dataclass(frozen=True)
class Demands:
    """`allowed` has the only domains that the pods may be in, for each key that node affinity limits."""

    allowed: Mapping[str, frozenset[str]]
    near: tuple[Rule, ...]
    apart: tuple[Rule, ...]
    spread: tuple[Rule, ...]
    place: Place


def topology_key(written: str) -> str:
    return _SAME.get(written, written)


def read_demands(group: Group, groups: Sequence[Group]) -> Demands:
    if not (pod := group.template("pod")):
        return Demands({}, (), (), (), group.spec.place("replicas"))

    def rules(terms: Sequence[Resource]) -> tuple[Rule, ...]:
        return tuple(_rule(term, group, groups) for term in terms)

    # A template that may not apply is held against the pods, and never counts in their favour.
    sure = group.inherits("pod") is not None
    constraints = pod.each("topologySpreadConstraints")
    return Demands(
        allowed=_allowed(pod.each("affinity", "nodeAffinity", REQUIRED, "nodeSelectorTerms")),
        near=rules(pod.each("affinity", "podAffinity", REQUIRED)),
        apart=rules(pod.each("affinity", "podAntiAffinity", REQUIRED) if sure else []),
        spread=rules(
            [each for each in constraints if sure and each.text("whenUnsatisfiable") == "DoNotSchedule"]
        ),
        place=pod.place("affinity", "nodeAffinity"),
    )


def _allowed(terms: Sequence[Resource]) -> dict[str, frozenset[str]]:
    """A machine must meet all the expressions of any one term. An empty term is met by none."""
    found = []
    for term in terms:
        expressions = [*term.each("matchExpressions"), *term.each("matchFields")]
        limits: dict[str, frozenset[str]] = {}
        for each in sorted(expressions, key=lambda each: each.text("operator") != "In"):
            key, values = (
                topology_key(each.text("key")),
                frozenset(value.text() for value in each.each("values")),
            )
            if each.text("operator") == "In":
                limits[key] = limits.get(key, values) & values
            elif each.text("operator") == "NotIn" and key in limits:
                limits[key] -= values
        if expressions:
            found.append(limits)
    keys = [key for key in (found[0] if found else ()) if all(key in limits for limits in found)]
    return {key: frozenset().union(*(limits[key] for limits in found)) for key in keys}


def _rule(term: Resource, group: Group, groups: Sequence[Group]) -> Rule:
    selected = tuple(each for each in groups if _selects(term, group, each.labels))
    skew, domains = term.number("maxSkew") or 1, term.number("minDomains") or 1
    return Rule(topology_key(term.text("topologyKey")), selected, term.place(), skew, domains)


def _selects(term: Resource, owner: Group, labels: Mapping[str, str]) -> bool:
    """A term with no selector selects no pod, and one with an empty selector all."""
    namespaces, home = [each.text() for each in term.each("namespaces")], owner.kafka.namespace
    if spaces := term.get("namespaceSelector"):
        # Of a namespace's labels the files tell only this one.
        here = _matches(Resource(spaces), {"kubernetes.io/metadata.name": home}) or home in namespaces
    else:
        here = not namespaces or not home or home in namespaces
    if not here or not (selector := term.get("labelSelector")):
        return False
    for field, alike in (("matchLabelKeys", True), ("mismatchLabelKeys", False)):
        for key in (each.text() for each in term.each(field)):
            if key in owner.labels and (labels.get(key) == owner.labels[key]) != alike:
                return False
    return _matches(Resource(selector), labels)


def _matches(selector: Resource, labels: Mapping[str, str]) -> bool:
    equal = selector.texts("matchLabels").items() <= labels.items()
    return equal and all(_holds(each, labels) for each in selector.each("matchExpressions"))


def _holds(expression: Resource, labels: Mapping[str, str]) -> bool:
    value, operator = labels.get(expression.text("key")), expression.text("operator")
    if operator not in _OPERATORS:
        refuse(
            expression.place("operator"),
            "a label selector has no such operator",
            suggest(operator, _OPERATORS),
        )
    if operator in ("In", "NotIn"):
        return (value in [each.text() for each in expression.each("values")]) == (operator == "In")
    return (value is not None) == (operator == "Exists")
