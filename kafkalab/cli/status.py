"""`kafkalab status`."""

from typing import Annotated

from kafkalab.cli.flags import AsJson, LabFlags, grouped, option
from kafkalab.errors import UsageError


@grouped
def status(
    where: LabFlags,
    watch: Annotated[bool, option("--watch", "-w", help="Keep the view live, until Ctrl-C.")] = False,
    internal: Annotated[bool, option("--internal", help="List Kafka's internal topics too.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show the nodes, the active controller and the partitions. Each has its leader, replicas and ISR.

    Example: kafkalab status --watch
    """
    if watch and as_json:
        raise UsageError("--json prints one document, and --watch never ends", "use one of the two")
    if watch:
        from kafkalab.cli.watch import follow

        follow(where.lab(), internal=internal)
    else:
        from kafkalab.cli.status_view import show

        show(where.lab(), as_json=as_json, internal=internal)
