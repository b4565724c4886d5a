"""A node's folders, as Kafka's storage tool would leave them. Copying what it once wrote saves a JVM start."""

import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

from kafkalab.errors import LabError
from kafkalab.runtimes.local import configuration, jvm
from kafkalab.runtimes.local.archive import Archive
from kafkalab.runtimes.protocol import Blueprint
from kafkalab.spec.cluster import NodeSpec
from kafkalab.spec.directories import directory_id, founders
from kafkalab.spec.settings import log_folders

_IDENTITY = shutil.ignore_patterns("meta.properties")


def format_node(blueprint: Blueprint, node: NodeSpec, data: Path, archive: Archive) -> None:
    """Folders that are formatted stay as they are. A broker in ZooKeeper mode formats its own."""
    data.mkdir(parents=True, exist_ok=True)
    if "zookeeper" in node.roles:
        (data / "myid").write_text(f"{node.id}\n", encoding="ascii")
    elif node.votes or blueprint.spec.store_of(node) == "kraft":
        for place, folder in enumerate(map(Path, log_folders(blueprint.spec, node, str(data)))):
            if (folder / "meta.properties").exists():
                continue
            folder.mkdir(exist_ok=True)
            # Only a controller reads the bootstrap records, and without them ELR stays off.
            if node.votes and not place:
                archive.ensure(lambda _: None)  # a launch has done it, unless the data was deleted by hand
                shutil.copytree(archive.formatted, folder, dirs_exist_ok=True, ignore=_IDENTITY)
            configuration.write_identity(folder, blueprint.cluster_id, node.id)


def format_voter(
    blueprint: Blueprint, node: NodeSpec, data: Path, archive: Archive, env: Mapping[str, str]
) -> None:
    """For a dynamic quorum. A disk that has another id than the spec's is replaced.

    The founders' logs begin with the same list of voters, so the storage tool runs once for them all.
    """
    identity = data / "meta.properties"
    if identity.exists() and directory_id(node) in identity.read_text(encoding="latin-1"):
        return
    shutil.rmtree(data, ignore_errors=True)
    data.mkdir(parents=True)
    if not node.disk:
        founding = data.parent.parent.with_name("founding")
        if not founding.exists():
            _found(blueprint, node, founding.with_suffix(".new"), archive, env).rename(founding)
        shutil.copytree(founding, data, dirs_exist_ok=True, ignore=_IDENTITY)
    configuration.write_identity(data, blueprint.cluster_id, node.id, directory_id(node))


def _found(
    blueprint: Blueprint, node: NodeSpec, folder: Path, archive: Archive, env: Mapping[str, str]
) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    config = folder.with_suffix(".properties")
    config.write_text(configuration.node_file(blueprint, node, folder), encoding="ascii")
    voters = founders(blueprint.spec, configuration.quorum_addresses(blueprint))
    arguments = [
        f"--cluster-id={blueprint.cluster_id}",
        f"--config={config}",
        f"--initial-controllers={voters}",
    ]
    command = jvm.command(blueprint.spec.kafka, archive.flags(), jvm.STORAGE_TOOL, "format", *arguments)
    done = subprocess.run(command, env=env, capture_output=True, text=True, errors="replace")
    if done.returncode:
        said = (done.stderr or done.stdout).strip().splitlines()[:3]
        raise LabError("Kafka's storage tool could not format the quorum", *said)
    return folder
