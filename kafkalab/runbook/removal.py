"""The runbook that takes a broker or a controller out of a cluster."""

import shlex
from collections.abc import Iterator

from kafkalab.runbook.document import Part, Run, Runbook, Step, code
from kafkalab.runbook.site import START, Site
from kafkalab.spec.cluster import NodeSpec

# Bytes a second.
_THROTTLE = "50000000"


def runbook(site: Site, node: NodeSpec) -> Runbook:
    name = site.file(node).name
    steps = _of_broker(site, node) if node.is_broker else _of_controller(site, node)
    erase = Step(
        "Erase its disks",
        [f"Keep the disks of {code(name)} until you trust the cluster without it. Then erase them."],
        ["There is nothing to wait for."],
    )
    return Runbook(
        f"Remove {code(name)}, the node with the id {code(site.id(node))}",
        site.conventions(),
        [*steps, erase],
    )


def _of_broker(site: Site, node: NodeSpec) -> Iterator[Step]:
    left = site.at(site.spec.without(node))
    number, others = site.id(node), ",".join(map(site.id, left.spec.brokers))
    start = Run([START], site.names([node]))

    def reassign(file: str, *words: str) -> str:
        return left.tool("reassign-partitions", "--reassignment-json-file", file, *words)

    if site.spec.at_least("4.3"):
        alter = ("--entity-type", "brokers", "--entity-name", number)
        yield Step(
            "Keep new topics off it",
            [Run([site.tool("configs", *alter, "--alter", "--add-config", "cordoned.log.dirs=*")])],
            ["Wait until this shows `cordoned.log.dirs`:", Run([site.tool("configs", *alter, "--describe")])],
            [Run([site.tool("configs", *alter, "--alter", "--delete-config", "cordoned.log.dirs")])],
        )
    listing = left.tool("topics", "--list") + """ | sed 's/.*/{"topic":"&"}/' | paste -sd, -"""
    generate = ("--generate", "--topics-to-move-json-file", "topics.json", "--broker-list", others)
    holds: list[Part] = [
        "It must hold nothing: every `partitions` is empty here. If a topic was created meanwhile, repeat this step.",
        Run([left.tool("log-dirs", "--describe", "--broker-list", number)]),
    ]
    yield Step(
        "Move its replicas to the other brokers",
        [
            "Have Kafka propose a place for every replica, and save the present ones the first time:",
            Run(
                [
                    f"""printf '{{"version":1,"topics":[%s]}}' "$({listing})" > topics.json""",
                    f"{left.tool('reassign-partitions', *generate)} > plan.txt",
                    "[ -e before.json ] || grep '^{' plan.txt | head -1 > before.json",
                    "grep '^{' plan.txt | tail -1 > after.json",
                ]
            ),
            "The proposal may move replicas that are on other brokers too. To copy less, edit `after.json`. "
            "Then start the moves, with a throttle in bytes a second that your network can spare:",
            Run([reassign("after.json", "--execute", "--throttle", _THROTTLE)]),
        ],
        [
            "Repeat this until every reassignment `is completed`. It then lifts the throttle.",
            Run([reassign("after.json", "--verify")]),
            *holds,
        ],
        [
            "Cancel the moves that still run, and then make the reverse ones. Wait for those as above.",
            Run(
                [
                    reassign("after.json", "--cancel"),
                    reassign("before.json", "--execute", "--throttle", _THROTTLE),
                ]
            ),
        ],
    )
    login = "--command-config" if site.spec.at_least("4.2") else "--config"
    unregister: list[Part] = [
        "Until it is unregistered, even a stopped broker can be given replicas of new topics.",
        Run([left.tool("cluster unregister", "--id", number, login=login)]),
    ]
    yield Step(
        "Stop it",
        [
            "First take it out of your clients' `bootstrap.servers`.",
            site.stop([node]),
            *([] if site.spec.uses_zookeeper else unregister),
        ],
        ["This must print nothing:", left.in_sync()],
        ["It joins the cluster again when it starts.", start],
    )


def _of_controller(site: Site, node: NodeSpec) -> Iterator[Step]:
    after, quorum = site.spec.without(node), site.tool("metadata-quorum", "describe", "--replication")
    removing = site.tool("metadata-quorum", "remove-controller", "--controller-id", site.id(node))
    unregisters = site.spec.at_least("4.4")
    stays = (
        "Before Kafka 4.4 it stays registered, with the version that it last ran. Kafka then refuses to finalize any "
        "later upgrade, until a controller with this id has run the new version."
    )
    adding = 'bin/kafka-metadata-quorum.sh --command-config "$CONFIG" --bootstrap-server'
    yield Step(
        "Take its vote",
        [
            "The other controllers must have a `Lag` of 0 here. This one's `DirectoryId` is `$DIRECTORY` below.",
            Run([quorum]),
            *([] if unregisters else [stays]),
            Run([f'{removing} --controller-directory-id="$DIRECTORY"']),
        ],
        ["Wait until it is an `Observer`, and another is the `Leader`:", Run([quorum])],
        [Run([f"{adding} {shlex.quote(site.servers)} add-controller"], site.names([node]))],
    )
    unregister = site.tool("cluster unregister-controller", "--id", site.id(node))
    edits = site.edits(after, after.nodes)
    yield Step(
        "Stop it",
        [
            site.stop([node]),
            *([Run([unregister])] if unregisters else []),
            "Take it out of `controller.quorum.bootstrap.servers` on the other nodes. They need no restart for that.",
            *edits,
        ],
        ["The quorum must still have a `Leader`:", Run([quorum])],
        [
            "Start it, and give it its vote as in the way back of the step before.",
            Run([START], site.names([node])),
        ],
    )
