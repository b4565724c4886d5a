"""`kafkalab zookeeper`."""

import re
from typing import Annotated

import typer

from kafkalab.cli.flags import AsJson, LabFlags, grouped
from kafkalab.cli.terminal import print_json, say
from kafkalab.errors import UsageError, suggest


@grouped
def zookeeper(
    where: LabFlags,
    path: Annotated[str, typer.Argument(metavar="[PATH]", help="A znode, like /brokers/ids.")] = "/",
    as_json: AsJson = False,
) -> None:
    """Print what Kafka keeps in ZooKeeper. It only reads.

    Example: kafkalab zookeeper /brokers/topics/orders
    """
    parts = [part for part in path.split("/") if part]
    if not all(re.fullmatch(r"[ -~]+", part) and part.strip(".") for part in parts):
        raise UsageError(f"{path!r} is no znode's path", "write it like /brokers/ids")
    lab, path = where.lab(), "/" + "/".join(parts)
    if not lab.spec.zookeepers:
        raise UsageError("this lab runs on KRaft, and has no ZooKeeper", "start one with --mode zookeeper")
    with lab.znodes() as znodes:
        if not (found := dict(znodes.walk(path))):
            parent = "/" + "/".join(parts[:-1])
            raise UsageError(f"there is no znode {path}", suggest(parts[-1], znodes.children(parent)))
    if as_json:
        print_json({"znodes": found})
        return
    parents = {each.rpartition("/")[0] or "/" for each in found}
    for each, text in found.items():
        if text or each not in parents:
            say((each, "bold"), "  ", " ".join(text.split("\n")))
