"""kafkalab's CLI with its speed-ups taken out: `python benchmarks/baseline.py stock|direct ARGUMENTS...`.

`direct` advertises the nodes' own ports, with no forwarder. `stock` also has Kafka's own JVM flags and buffer
sizes, no class-data archive, and one run of the storage tool per node. Give it `--timers kafka`.
"""

import subprocess
import sys

from kafkalab.cli.main import main
from kafkalab.runtimes.forwarded import ForwardedLinks
from kafkalab.runtimes.local import configuration, jvm
from kafkalab.runtimes.local.archive import Archive
from kafkalab.runtimes.local.jvms import Jvms
from kafkalab.spec import settings
from kafkalab.spec.cluster import NodeSpec
from kafkalab.spec.ports import PortPicker

# What kafka-server-start.sh and kafka-run-class.sh pass.
PERFORMANCE = (
    "-server",
    "-XX:+UseG1GC",
    "-XX:MaxGCPauseMillis=20",
    "-XX:InitiatingHeapOccupancyPercent=35",
    "-XX:+ExplicitGCInvokesConcurrent",
    "-XX:MaxInlineLevel=15",
    "-Djava.awt.headless=true",
)
pick_twins = PortPicker.for_nodes


def pick_once(*arguments: object) -> dict[str, dict[str, int]]:
    picked = pick_twins(*arguments)
    return {name: {key: own[key.removesuffix(".private")] for key in own} for name, own in picked.items()}


def format_node(runtime: Jvms, node: NodeSpec, _: Archive) -> None:
    blueprint, data = runtime._blueprint, runtime.data(node)
    if not data.exists():
        data.parent.mkdir(parents=True, exist_ok=True)
        config = data.with_name("format.properties")
        config.write_text(configuration.node_file(blueprint, node, data))
        jvm.LEAN_FLAGS = ("-Xmx256M", *PERFORMANCE)
        arguments = ["format", f"--cluster-id={blueprint.cluster_id}", "--config", str(config)]
        subprocess.run(
            jvm.command(blueprint.spec.kafka, [], jvm.STORAGE_TOOL, *arguments),
            check=True,
            capture_output=True,
        )
    jvm.LEAN_FLAGS = ("-Xmx1G", "-Xms1G", *PERFORMANCE)


PortPicker.for_nodes = pick_once
ForwardedLinks.request = ForwardedLinks.confirm = lambda *_: None
if sys.argv.pop(1) == "stock":
    settings.LEAN.clear()
    Archive.ensure = lambda *_: None
    Archive.flags = lambda _: []
    Jvms._format = format_node
main()
