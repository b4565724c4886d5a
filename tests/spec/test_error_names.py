import os
import re
import subprocess

import pytest

from kafkalab.runtimes.local import jars, jvm
from kafkalab.spec import versions
from kafkalab.spec.error_names import error_name


@pytest.mark.parametrize(
    ("code", "name"),
    [(19, "NOT_ENOUGH_REPLICAS"), (39, "INVALID_REPLICA_ASSIGNMENT"), (129, "REBOOTSTRAP_REQUIRED")],
)
def test_an_error_has_kafkas_name(code, name):
    assert error_name(code) == name


@pytest.mark.slow  # it may download the newest Kafka
def test_every_error_of_the_newest_kafka_has_its_name():
    jars.fetch(versions.KNOWN[-1], print, os.environ)
    command = jvm.command(versions.KNOWN[-1], [], "org.apache.kafka.common.protocol.Errors")
    table = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    names = {int(code): name for name, code in re.findall(r"<tr><td>(\w+)</td><td>(-?\d+)</td>", table)}
    assert len(names) > 130
    assert {code: error_name(code) for code in names} == names
