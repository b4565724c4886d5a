"""The runbook of a rolling upgrade in KRaft, from the version whose features are in force."""

from collections.abc import Iterator
from dataclasses import replace

from kafkalab.runbook.document import Part, Run, Runbook, Step
from kafkalab.runbook.site import START, Site
from kafkalab.spec import versions
from kafkalab.spec.cluster import MIN_ISR, ClusterSpec, NodeSpec


def runbook(site: Site, version: str) -> Runbook:
    old = replace(site.spec, nodes=tuple(replace(node, kafka=None) for node in site.spec.nodes))
    new = replace(old, nodes=tuple(replace(node, kafka=version) for node in old.nodes))
    site = site.at(old)
    groups = {
        "controllers": old.controllers,
        "brokers": tuple(node for node in old.brokers if not node.votes),
    }
    steps = [_roll(site, new, kind, nodes) for kind, nodes in groups.items() if nodes]
    features = {
        name: level
        for name, (since, level) in versions.FEATURES.items()
        if versions.numbers(version) >= versions.numbers(since)
    }
    if versions.ELR in features:
        steps.append(_keep_min_isr(site))
    steps.append(_finalize(site, version, features))
    return Runbook(
        f"Upgrade from Kafka {old.kafka} to {version}", [*site.conventions(), *_needs(site, version)], steps
    )


def _needs(site: Site, version: str) -> Iterator[Part]:
    yield (
        f"Unpack Kafka {version} on each machine. `$NEW` is its folder. Keep the old folder, `$OLD`, for the way back. "
        "No log directory may be inside either."
    )
    if not site.spec.at_least("4.0"):
        yield "Kafka 4 needs Java 17, sets up its logging in `log4j2.yaml`, and refuses clients older than 2.1."
    yield (
        f"If you add a node before the last step, format it with `--release-version {_release(site.spec.kafka)}`. "
        "Otherwise its disk names the new version, and the node cannot go back."
    )
    if site.spec.dynamic and not site.spec.at_least("4.4"):
        yield (
            "Remove no controller before the upgrade is finalized. It would stay registered with its old version, "
            "and Kafka would refuse the last step."
        )


def _roll(site: Site, new: ClusterSpec, kind: str, nodes: tuple[NodeSpec, ...]) -> Step:
    wait = site.after_each_controller() if kind == "controllers" else []
    wait += site.after_each_broker() if any(node.is_broker for node in nodes) else []
    last = ["Take the active controller last, so that the quorum changes its leader only once."]
    return Step(
        f"Restart the {kind} on the new version",
        [
            *(last if kind == "controllers" and nodes[1:] else []),
            *site.edits(new, nodes),
            site.restart(nodes, f'"$NEW"/{START}'),
        ],
        wait,
        [
            *site.at(new).edits(site.spec, nodes),
            site.restart(nodes, f'"$OLD"/{START}'),
            "Wait after each, as above.",
        ],
    )


def _keep_min_isr(site: Site) -> Step:
    def defaults(*words: str) -> Run:
        return Run([site.tool("configs", "--entity-type", "brokers", "--entity-default", *words)])

    value = site.broker.settings.get(MIN_ISR, "1")
    return Step(
        "Make min ISR the cluster's default",
        [
            f"The last step turns on eligible leader replicas, if they are off. "
            f"Kafka then takes `{MIN_ISR}` from the controller's "
            "file, unless the cluster has a default, and drops values that were set on single brokers. The defaults:",
            defaults("--describe"),
            f"If `{MIN_ISR}` is not among them, set it to the brokers' value:",
            defaults("--alter", "--add-config", f"{MIN_ISR}={value}"),
        ],
        [f"Wait until this shows `{MIN_ISR}`:", defaults("--describe")],
        ["If you set it:", defaults("--alter", "--delete-config", MIN_ISR)],
    )


def _finalize(site: Site, version: str, features: dict[str, int]) -> Step:
    raising = [site.tool("features", "upgrade", "--metadata", _release(version))]
    if features:
        flags = (word for name, level in features.items() for word in ("--feature", f"{name}={level}"))
        raising.append(site.tool("features", "upgrade", *flags))
    static = (
        "Kafka's guide raises every feature at once, with `--release-version`. That would also make your quorum "
        "dynamic, which cannot be undone. These commands leave it static."
    )
    return Step(
        "Raise the features",
        [
            "Stay on the new version until you trust it. After this step, run only the new version.",
            *([static] if not site.spec.dynamic and versions.numbers(version) >= (4, 1) else []),
            Run([f'"$NEW"/{command}' for command in raising]),
        ],
        [
            f"Wait until the `FinalizedVersionLevel` of `metadata.version` begins with {_release(version)}:",
            Run([f'"$NEW"/{site.tool("features", "describe")}']),
        ],
    )


def _release(version: str) -> str:
    return version.rpartition(".")[0]
