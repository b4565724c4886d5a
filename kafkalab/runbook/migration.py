"""The runbook of a migration from ZooKeeper to KRaft. It has every phase, however far the lab goes."""

import shlex
from collections.abc import Iterator
from dataclasses import replace

from kafkalab.runbook.document import Part, Run, Runbook, Step, code, names
from kafkalab.runbook.site import ADMIN, START, Site
from kafkalab.spec import changes
from kafkalab.spec.cluster import ClusterSpec
from kafkalab.spec.settings import AUTHORIZER, KRAFT_AUTHORIZER, PROTOCOL_VERSION, ZOOKEEPER_AUTHORIZER

_COPIED = "Completed migration of metadata from ZooKeeper to KRaft"


def runbook(site: Site) -> Runbook:
    spec = site.spec
    first = replace(changes.stored_in(spec.without(*spec.controllers), spec.brokers, None), migration=None)
    written = (
        (each.settings.get(PROTOCOL_VERSION) for each in site.origin.nodes.values()) if site.origin else ()
    )
    if own := next(filter(None, written), None):
        first = replace(first, settings={**first.settings, PROTOCOL_VERSION: own})
    specs = [changes.prepared(first)]
    for phase in changes.PHASES:
        specs.append(changes.in_phase(specs[-1], phase))
    _, provisioned, hybrid, dual, last = specs
    site = site.at(first)
    steps = [
        *_prepare(site, provisioned),
        _provision(site.at(specs[0]), provisioned),
        _hybrid(site.at(provisioned), hybrid),
        _dual_write(site.at(hybrid), dual),
        _finalize(site.at(dual), last),
        _retire_zookeeper(site.at(last)),
    ]
    return Runbook("Migrate from ZooKeeper to KRaft", [*site.conventions(), *_needs(site)], steps)


def _needs(site: Site) -> Iterator[Part]:
    settings = site.broker.settings
    yield "Every broker must run Kafka 3.9. If one is older, upgrade it first, and leave its protocol version alone."
    yield "An earlier attempt must have left nothing. This must say `Node does not exist`:"
    yield Run([_zookeeper(site, "get", "/migration")])
    if authorizer := settings.get(AUTHORIZER):
        yield "Save the ACLs, to compare them afterwards:"
        yield Run([f"{site.tool('acls', '--list')} | tr -d ' ' | sort > acls-before.txt"])
        if authorizer != ZOOKEEPER_AUTHORIZER:
            yield (
                f"**Your authorizer is {code(authorizer)}.** These steps keep it. Make sure that it works with no "
                f"ZooKeeper, or put `{KRAFT_AUTHORIZER}` in its place on the controllers and on KRaft brokers."
            )
        if site.secured:
            yield "The controllers log in as the brokers do. That principal must be one of `super.users`."
        else:
            yield (
                "Your nodes do not log in to each other, so the controllers need `User:ANONYMOUS` as a super user to "
                "elect a leader. **Let only your brokers and controllers reach the controllers' port.**"
            )
    if site.broker.protocol(site.broker.broker_listener).endswith("SSL"):
        yield "Each controller needs a key store of its own, with a certificate for its host that the brokers trust."
    if "principal.builder.class" in settings:
        yield "Your `principal.builder.class` must implement `KafkaPrincipalSerde`, or brokers cannot forward requests."
    if site.secured and settings.get("sasl.mechanism.inter.broker.protocol", "").startswith("SCRAM"):
        yield (
            "**SCRAM cannot be used between controllers in a migration**, since its users are still in ZooKeeper. "
            "Give the controllers' listener PLAIN or TLS certificates in place of the SCRAM lines below."
        )
    if "," in settings.get("log.dirs", ""):
        yield (
            "Your brokers have several log directories. From the hybrid phase until dual-write, a broker exits if any "
            "of them fails. After that it exits if the first fails, which holds its copy of the metadata."
        )


def _prepare(site: Site, provisioned: ClusterSpec) -> Iterator[Step]:
    brokers = site.spec.brokers
    if edits := site.edits(provisioned, brokers):
        raised = any(line.startswith(PROTOCOL_VERSION) for edit in edits for line in edit.gained)
        back = "The cluster can stay on ZooKeeper like this. Put any line back in the same way."
        if raised:
            back = (
                f"The cluster can stay on ZooKeeper like this. But `{PROTOCOL_VERSION}` cannot be lowered again, so "
                "the brokers can no longer run a Kafka older than 3.9."
            )
        yield Step("Prepare the brokers", [*edits, site.restart(brokers)], site.after_each_broker(), [back])


def _provision(site: Site, after: ClusterSpec) -> Step:
    controllers, then = after.controllers, site.at(after)
    own = then.file(controllers[0])
    status = ["bin/kafka-metadata-quorum.sh", "--bootstrap-controller", own.address(own.controller_listener)]
    status += [*(("--command-config", ADMIN) if site.secured else ()), "describe", "--status"]
    few = " Production needs three, to survive the loss of one: add each to every list of voters." * (
        len(controllers) < 3
    )
    formatting = 'bin/kafka-storage.sh format --cluster-id="$CLUSTER_ID" --config "$CONFIG"'
    return Step(
        "Start the controllers (provision)",
        [
            "Read the cluster's `id`. It is `$CLUSTER_ID` below.",
            Run([_zookeeper(site, "get", "/cluster/id")]),
            f"Each controller is a new node, with a new file. Put your own host names in place of "
            f"{names(then.names(controllers))}, here and in later steps.{few}",
            *site.edits(after, controllers),
            Run([formatting, START], then.names(controllers)),
        ],
        ["Wait until this names a `LeaderId`:", Run([shlex.join(status)])],
        [*_forget(then)],
    )


def _hybrid(site: Site, after: ClusterSpec) -> Step:
    brokers = site.spec.brokers
    return Step(
        "Let KRaft copy the metadata (hybrid)",
        [*site.edits(after, brokers), site.restart(brokers)],
        [
            *site.after_each_broker(),
            f"After the last, wait until the active controller's log says `{_COPIED}`. Only that line proves the copy. "
            "From then on, `kraft_metadata_offset` is no longer -1 here:",
            Run([_zookeeper(site, "get", "/migration")]),
        ],
        [
            *_forget(site, copied=True),
            "Go on once `brokerid` names a broker here. Until then a broker would take five minutes to stop.",
            Run([_zookeeper(site, "get", "/controller")]),
            *site.at(after).edits(site.spec, brokers),
            site.restart(brokers),
            *site.after_each_broker(),
        ],
    )


def _dual_write(site: Site, after: ClusterSpec) -> Step:
    brokers = site.spec.brokers
    acls: list[Part] = [
        "Then this must print nothing, or the ACLs are not those that you had:",
        Run([f"{site.tool('acls', '--list')} | tr -d ' ' | sort | diff acls-before.txt -"]),
    ]
    return Step(
        "Move the brokers to KRaft (dual-write)",
        ["Do not format the brokers.", *site.edits(after, brokers), site.restart(brokers)],
        [
            *site.after_each_broker(),
            *(acls if site.broker.settings.get(AUTHORIZER) else []),
            "The controller still writes each change to ZooKeeper. Stay here until you trust the cluster.",
        ],
        [
            "Go back through the hybrid phase, while the controllers still run. A broker that went straight to its "
            "first settings would start well, and know no topics.",
            *site.at(after).edits(site.spec, brokers),
            site.restart(brokers),
            *site.after_each_broker(),
            "Then take the way back of the step before this one.",
        ],
    )


def _finalize(site: Site, after: ClusterSpec) -> Step:
    controllers = site.spec.controllers
    return Step(
        "Take the controllers off ZooKeeper (finalize)",
        [
            "ZooKeeper's copy is out of date as soon as one controller without the flag has led.",
            *site.edits(after, controllers),
            site.restart(controllers),
        ],
        [*site.after_each_controller(), "The active controller's log then says `POST_MIGRATION`."],
    )


def _retire_zookeeper(site: Site) -> Step:
    return Step(
        "Retire ZooKeeper",
        [
            "Other programs may use the same ZooKeeper, and old tools may still read Kafka's znodes. If none does, "
            "stop it. Keep its data for as long as you keep other backups.",
            Run(["bin/zookeeper-server-stop.sh"], site.names(site.spec.zookeepers)),
        ],
        ["This must still print nothing:", site.in_sync()],
    )


def _forget(site: Site, *, copied: bool = False) -> Iterator[Part]:
    controllers = site.spec.controllers
    folder = site.file(controllers[0]).settings["log.dirs"]
    yield "Stop the controllers, and move their data aside. A second attempt needs empty folders."
    aside = f'mv {shlex.quote(folder)} {shlex.quote(folder)}."$(date +%s)"'
    yield Run([*site.stop(controllers).commands, aside], site.names(controllers))
    if copied:
        yield (
            "Do the next two blocks at once, since the cluster has no controller until then. Read "
            "`kraft_controller_epoch` from the first answer, and the number that is the second. `$EPOCH` is the "
            "higher of the two, plus one. With a lower epoch no leader could be elected (KAFKA-20488)."
        )
        yield Run([_zookeeper(site, "get", path) for path in ("/migration", "/controller_epoch")])
        yield Run(
            [
                _zookeeper(site, "set", "/controller_epoch") + ' "$EPOCH"',
                _zookeeper(site, "delete", "/controller"),
            ]
        )
    yield "If this znode stayed, a second attempt would skip its copy, and could delete your topics from ZooKeeper."
    yield Run([_zookeeper(site, "delete", "/migration")])


def _zookeeper(site: Site, *words: str) -> str:
    settings = site.broker.settings
    tls = settings.get("zookeeper.ssl.client.enable", "").lower() == "true"
    head = shlex.join(["bin/zookeeper-shell.sh", settings["zookeeper.connect"]])
    return head + (' -zk-tls-config-file "$CONFIG"' if tls else "") + f" {shlex.join(words)}"
