"""From scenarios and flags to the runs that will be played. All that can be refused is refused here."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any

from kafkalab.errors import UsageError, suggest
from kafkalab.faults.base import DiskFault, Fault
from kafkalab.faults.disturbances.base import Disturbance
from kafkalab.faults.effects import Effect
from kafkalab.lab.blueprints import Hosting
from kafkalab.lab.changes.upgrade import require_image_for
from kafkalab.lab.disturbances import needs_kubernetes
from kafkalab.runtimes.protocol import Blueprint
from kafkalab.runtimes.traits import ON_A_COPY
from kafkalab.scenario import steps
from kafkalab.scenario.changes import FINALIZE, Change, Upgrade
from kafkalab.scenario.fit import check_fit, needs_racks
from kafkalab.scenario.loading import read_scenario
from kafkalab.scenario.requests import require_no_tap_needed
from kafkalab.scenario.resolved import Acks, Scenario
from kafkalab.scenario.service import service_words
from kafkalab.spec import versions
from kafkalab.spec.cluster import DEFAULT_RF, MIN_ISR, ClusterSpec
from kafkalab.spec.flags import CLUSTER_FLAGS
from kafkalab.spec.options import ClusterOptions
from kafkalab.system.description import Description, require_service
from kafkalab.verdict.result import RunResult
from kafkalab.workload.producer import check_producer

_COMPARED = {word: flag for flag in CLUSTER_FLAGS if not flag.repeatable for word in flag.spellings}
_BROKER_WORDS = {"leader", "follower", "followers", "brokers", "coordinator"}
_HOSTING = ("runtime", "image")


@dataclass(frozen=True)
class Asked:
    """The flags of one run. `label` names what --compare changed."""

    options: ClusterOptions = field(default_factory=ClusterOptions)
    hosting: Hosting = field(default_factory=Hosting)
    acks: Acks | None = None
    label: str | None = None


@dataclass(frozen=True)
class PlannedRun:
    """One run to play. `source`, `variant` and `acks` say how to ask for it again.

    `asked` has the pins and flags alone, and `options` also what they inherit from the running lab.
    """

    scenario: Scenario
    options: ClusterOptions
    spec: ClusterSpec
    hosting: Hosting
    source: str
    variant: str | None
    acks: Acks | None
    asked: ClusterOptions = field(default_factory=ClusterOptions)

    @property
    def upgrades(self) -> list[str]:
        """The Kafka versions that its steps ask for."""
        return [step.to for step in self._parts() if isinstance(step, Upgrade) and step.to != FINALIZE]

    @property
    def _alteration(self) -> str | None:
        for step in self._parts():
            if isinstance(step, steps.AddBroker | DiskFault):
                return "the scenario adds a broker or damages a disk"
            if isinstance(step, Disturbance) and step.changes:
                return f'the step "{step.verb}" changes {step.changes} for good'
            if _changes_cluster(step):
                return f'the step "{step.verb}" changes the cluster for good'
        return None

    @property
    def spoils_lab(self) -> bool:
        """Whether no later run can use the lab. A disk that was spare is filled again."""
        return any(
            isinstance(step, steps.AddBroker)
            or _changes_cluster(step)
            or (isinstance(step, DiskFault) and not step.if_spare)
            for step in self._parts()
        )

    @property
    def effects(self) -> list[Effect]:
        """The kinds of effect that the run needs of its runtime. Their nodes are not known yet."""
        faults = [step for step in self._parts() if isinstance(step, Fault)]
        return [effect for fault in faults for effect in fault.effects("")]

    @property
    def needs_own_lab(self) -> str | None:
        return self._alteration or (
            "the scenario expects records to be lost" if self.scenario.expected()["lost"] != "none" else None
        )

    def _parts(self) -> Iterator[steps.Step]:
        for step in self.scenario.all_steps():
            yield from step.parts() if isinstance(step, Fault) else [step]


def _changes_cluster(step: steps.Step) -> bool:
    """In a way that healing the lab and deleting the run's topic do not undo."""
    if isinstance(step, steps.Configure):
        return bool(step.topic)
    return isinstance(step, Change | steps.ConfigureCluster)


class _Pinned(UsageError):
    """What a scenario pins goes against the flags or the attached cluster."""

    def __init__(self, title: str, what: str, advice: str) -> None:
        super().__init__(f"{title} pins {what}", advice)
        self.what = what


def parse_acks(text: str) -> Acks:
    known: dict[str, Acks] = {"0": "0", "1": "1", "all": "all", "-1": "all"}
    if text not in known:
        raise UsageError(f'acks cannot be "{text}"', "choose from: 0, 1, all")
    return known[text]


def comparisons(base: Asked, compared: Sequence[str]) -> list[Asked]:
    """Every combination of `KEY=A,B` arguments. A key is a cluster flag, `acks`, or a Kafka setting."""
    axes: list[list[tuple[str, str]]] = []
    for argument in compared:
        key, _, listed = argument.removeprefix("--").partition("=")
        values = list(dict.fromkeys(value.strip() for value in listed.split(",") if value.strip()))
        if len(values) < 2:
            raise UsageError(
                f'"{argument}" compares nothing', "give two values or more: --compare mode=zookeeper,kraft"
            )
        if any(_subject(axis[0][0]) == _subject(key.strip()) for axis in axes):
            raise UsageError(f"{key} is compared twice", "give all its values in one --compare")
        axes.append([(key.strip(), value) for value in values])
    found = []
    for combination in product(*axes):
        asked = base
        for key, value in combination:
            asked = _changed(asked, key, value)
        asked.hosting.check()
        found.append(replace(asked, label=", ".join(f"{key}={value}" for key, value in combination) or None))
    return found


def plan(
    files: Sequence[tuple[str, Path | Mapping[str, Any]]],
    asked: Sequence[Asked],
    *,
    variants: Sequence[str] = (),
    running: ClusterOptions | None = None,
    attached: Blueprint | None = None,
    client: Description | None = None,
    skip_misfits: bool = False,
) -> list[PlannedRun | RunResult]:
    """A play for each variant, or with `skip_misfits` a skipped result where it contradicts the flags."""
    services = [node.name for node in attached.spec.nodes] if attached else []
    if client:
        client.check_project(services, attached.traits.neighbours if attached else None)
    read = [
        (source, scenario)
        for source, given in files
        for scenario in read_scenario(given, services, source, client.targets if client else ())
    ]
    known = dict.fromkeys(scenario.variant for _, scenario in read if scenario.variant)
    for variant in variants:
        if variant not in known:
            raise UsageError(f'there is no variant "{variant}"', suggest(variant, known))
    for source, _ in files if variants and not skip_misfits else ():
        own = [scenario.variant for named, scenario in read if named == source and scenario.variant]
        if own and set(own).isdisjoint(variants):
            raise UsageError(f"--variant leaves nothing of {source} to play", f"add one of: {', '.join(own)}")
    read = _for_service(read, variants, service=client is not None, lenient=skip_misfits)
    plays: list[PlannedRun | RunResult] = []
    for (source, scenario), flags in product(read, asked):
        # Under --all, --variant picks runs. Among named scenarios, one with no variants is still meant.
        if variants and scenario.variant not in variants and (scenario.variant or skip_misfits):
            continue
        labelled = replace(scenario, variant=", ".join(filter(None, [scenario.variant, flags.label])) or None)
        try:
            play = _play(labelled, flags, running, attached, source)
            require_service(scenario, client, play.spec.racks)
            plays.append(replace(play, variant=scenario.variant))
        except UsageError as error:
            if not skip_misfits:
                raise
            reason = f"it pins {error.what}" if isinstance(error, _Pinned) else error.message.splitlines()[0]
            plays.append(RunResult(scenario.name, labelled.variant, "skipped", reason))
    if not any(isinstance(play, PlannedRun) for play in plays):
        reasons = dict.fromkeys(play.reason or "" for play in plays if isinstance(play, RunResult))
        raise UsageError("no scenario fits these flags, so there is nothing to run", *list(reasons)[:3])
    return plays


def plan_one(source: str, file: Path, asked: Asked, **around: Any) -> PlannedRun:
    """For a scenario with one variant that fits. `around` is as for `plan`."""
    [planned] = plan([(source, file)], [asked], **around)
    assert isinstance(planned, PlannedRun)
    return planned


def touched(plays: Sequence[PlannedRun | RunResult], spec: ClusterSpec) -> list[str]:
    """The nodes that a fault may hit. Which broker leads is known only when its step comes."""
    played = [step for play in plays if isinstance(play, PlannedRun) for step in play.scenario.all_steps()]
    mends = [step for step in played if isinstance(step, Fault) and step.mends]
    targets = [step.target for step in played if isinstance(step, steps.NodeAction) and step not in mends]
    targets += [target for step in played if isinstance(step, steps.Name) for target in step.names.values()]
    given = {step.as_ for step in played if isinstance(step, steps.Action)}
    given |= {name for step in played if isinstance(step, steps.Name) for name in step.names}
    given |= {word for play in plays if isinstance(play, PlannedRun) for word in service_words(play.scenario)}
    targets += [("all",) for step in played if isinstance(step, Disturbance) and step.needs_kubernetes]
    only_brokers = {word for target in targets for word in target} <= _BROKER_WORDS | given
    return [node.name for node in (spec.brokers if only_brokers else spec.nodes)]


def _for_service(
    read: Sequence[tuple[str, Scenario]], variants: Sequence[str], *, service: bool, lenient: bool
) -> list[tuple[str, Scenario]]:
    """The other variants are left out, unless they were asked for or nothing else is left of their file."""
    kept = [(source, scenario) for source, scenario in read if scenario.with_service in (None, service)]
    for source, scenario in () if lenient else read:
        needed = scenario.variant in variants or all(source != other for other, _ in kept)
        if needed and scenario.with_service not in (None, service):
            raise UsageError(
                f"{scenario.name} ({scenario.variant}) is played only with{'out' if service else ''} your service",
                "leave out your program and --topic" if service else "give your program after --",
            )
    return kept


def _play(
    scenario: Scenario,
    asked: Asked,
    running: ClusterOptions | None,
    attached: Blueprint | None,
    source: str,
) -> PlannedRun:
    if asked.acks:
        if scenario.producer.acks not in (None, asked.acks):
            raise _contradiction(scenario, "acks", scenario.producer.acks, asked.acks)
        scenario = replace(scenario, producer=replace(scenario.producer, acks=asked.acks))
    check_producer(scenario.producer)
    flags = _facts(attached.spec) if attached else _given(asked.options)
    for name, pinned in _pins(scenario):
        # A topic's own factor and minimum need nothing of an attached cluster's defaults.
        if attached and name in ("replication_factor", "min_isr") and name not in _given(scenario.cluster):
            continue
        if flags.get(name, None if attached else pinned) != pinned:
            raise _contradiction(scenario, name, pinned, flags.get(name, "none"), attached=bool(attached))
    options = own = scenario.cluster.over(asked.options)
    for name, value in _given(asked.options).items():
        # Such as --rf 3 where two brokers are pinned. What is merely inherited would be capped instead.
        if _given(options).get(name) != value:
            raise _Pinned(
                scenario.name,
                f"a cluster that cannot have {name.replace('_', '-')} {value}",
                f"leave that flag out, or see `kafkalab scenarios show {scenario.name}`",
            )
    if running:
        options = options.inheriting(running)
    if needs_racks(scenario) and not attached and not options.spec().racks:
        options = replace(options, racks=min(3, len(options.spec().brokers)))
    spec = attached.spec if attached else options.spec()
    play = PlannedRun(scenario, options, spec, asked.hosting, source, None, asked.acks, own)
    if attached and play.needs_own_lab:
        raise UsageError(
            f"{scenario.name} cannot run on an attached project: {play.needs_own_lab}",
            "try it on a copy, with --from FILE",
        )
    if attached and not attached.forwarded:
        require_no_tap_needed(
            scenario, "an attached project with TLS, or on another host, has none", ON_A_COPY
        )
    for step in (step for step in scenario.all_steps() if isinstance(step, Disturbance)):
        if step.needs_kubernetes and not (step.optional or (attached and attached.kubernetes)):
            raise UsageError(*needs_kubernetes(step.verb))
        if not step.optional and (unfit := step.unfit(spec)):
            raise UsageError(f'{scenario.name} has the step "{step.verb}", and {unfit[0]}', unfit[1])
    check_fit(scenario, play.spec)
    for version in play.upgrades:
        require_image_for(version, asked.hosting.image)
    return play


def _given(options: ClusterOptions) -> dict[str, Any]:
    given = options.given()
    if options.kafka:
        given["kafka"] = versions.resolve(options.kafka)
    settings = dict(given.pop("settings", {}))
    for key, name in ((DEFAULT_RF, "replication_factor"), (MIN_ISR, "min_isr")):
        if settings.get(key, "").isdecimal():
            given[name] = int(settings.pop(key))
    return given | settings


def _pins(scenario: Scenario) -> Iterator[tuple[str, Any]]:
    yield from _given(scenario.cluster).items()
    if factor := scenario.topic.replication_factor or len(scenario.topic.replicas):
        yield "replication_factor", factor
    if scenario.topic.min_isr:
        yield "min_isr", scenario.topic.min_isr


def _facts(spec: ClusterSpec) -> dict[str, Any]:
    return {
        **spec.settings,
        "mode": spec.mode,
        "brokers": len(spec.brokers),
        "controllers": len(spec.quorum),
        "replication_factor": spec.replication_factor,
        "min_isr": spec.min_isr,
        "kafka": spec.kafka,
        "racks": len(spec.racks),
        "security_protocol": spec.security_protocol,
        "sasl_mechanism": spec.sasl_mechanism or "none",
    }


def _contradiction(
    scenario: Scenario, name: str, pinned: Any, asked: Any, *, attached: bool = False
) -> UsageError:
    title = f"{scenario.name} ({scenario.variant})" if scenario.variant else scenario.name
    other = f"the attached cluster has {asked}" if attached else f"{asked} is asked for"
    return _Pinned(
        title,
        f"{name.replace('_', '-')} to {pinned}, and {other}",
        f"choose another --variant, or copy the scenario and change it: kafkalab scenarios show {scenario.name}",
    )


def _subject(key: str) -> str:
    """What a compared key changes, however it is spelt."""
    flag = key.replace("_", "-")
    name = _COMPARED[flag].name if flag in _COMPARED else flag
    return {DEFAULT_RF: "replication_factor", MIN_ISR: "min_isr"}.get(key, name)


def _changed(asked: Asked, key: str, value: str) -> Asked:
    flag = key.replace("_", "-")
    change: dict[str, Any]
    if flag == "acks":
        return replace(asked, acks=parse_acks(value))
    if flag in _HOSTING:
        change = {flag: value}
        return replace(asked, hosting=replace(asked.hosting, **change))
    if row := _COMPARED.get(flag):
        if isinstance(row.takes, range) and not value.isdecimal():
            raise UsageError(f'{key} cannot be "{value}"', "give whole numbers")
        change = {row.name: int(value) if isinstance(row.takes, range) else value}
    elif "." in key:
        change = {"settings": {**asked.options.settings, key: value}}
    else:
        raise UsageError(f'cannot compare "{key}"', suggest(key, ["acks", *_COMPARED, *_HOSTING]))
    return replace(asked, options=replace(asked.options, **change))
