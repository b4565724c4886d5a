"""A training that goes wrong only makes labs slower, so nothing else would notice."""

import os
import subprocess

import pytest

from kafkalab.runtimes.local import jars, jvm
from kafkalab.runtimes.local.archive import Archive
from kafkalab.spec.versions import KNOWN

pytestmark = pytest.mark.kafka
# Of following a leader, of serving a write, and of the training's last act, handing out a producer id.
USED = ["ReplicaFetcherThread", "ProduceResponse", "OffsetCommitResponse", "InitProducerIdResponse"]


@pytest.mark.parametrize(
    "version", [v if v in ("3.9.2", "4.3.2") else pytest.param(v, marks=pytest.mark.extra) for v in KNOWN]
)
def test_the_archive_holds_what_a_working_broker_uses(version):
    env = {**os.environ, **jvm.environment()}
    jars.fetch(version, print, env)
    archive = Archive(version, env)
    archive.ensure(print)
    command = jvm.command(version, [*archive.flags(), "-XX:+PrintSharedArchiveAndExit"], jvm.KAFKA)
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert [name for name in USED if f".{name} " not in listing] == []
