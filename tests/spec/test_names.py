import json
import re
import zipfile

import pytest
from kafka.errors import for_code
from kafka.protocol.api_key import ApiKey

from kafkalab.proxy.tap.messages import layout
from kafkalab.runtimes.local import jars
from kafkalab.spec.error_names import ERRORS, error_name
from kafkalab.spec.request_names import REFUSABLE, REQUESTS
from kafkalab.spec.versions import KNOWN


@pytest.fixture
def jar():
    [path] = [path for path in jars.class_path(KNOWN[-1]) if path.name.startswith("kafka-clients-")]
    if not path.exists():
        pytest.skip("the newest Kafka's jars have not been fetched")
    with zipfile.ZipFile(path) as opened:
        yield opened


def requests_of(jar):
    texts = [jar.read(name).decode() for name in jar.namelist() if name.endswith("Request.json")]
    return [json.loads(re.sub(r"(?m)^\s*//.*", "", text)) for text in texts]


def test_names_agree_with_kafka_python():
    assert [REQUESTS[key] for key in ApiKey] == [key.name for key in ApiKey]
    # kafka-python keeps an older name for these, and has none for the latest.
    differing = {code for name, code in ERRORS.items() if for_code(code).message != name}
    assert differing <= {-1, 6, 10, 14, 15, 16, 17, 39, *range(128, 137)}
    assert (error_name(6), error_name(999)) == ("NOT_LEADER_OR_FOLLOWER", "ERROR_999")
    assert set(REFUSABLE) < set(REQUESTS) and "EndTxn" in REFUSABLE and "Vote" not in REFUSABLE


def test_names_cover_the_newest_kafka(jar):
    assert {each["apiKey"]: each["name"][:-7] for each in requests_of(jar)} == dict(enumerate(REQUESTS))
    constants = jar.read("org/apache/kafka/common/protocol/Errors.class")
    names = {
        name.decode() for name in re.findall(rb"\x01\0.([A-Z][A-Z_]{3,})(?=[\x01-\x13])", constants, re.S)
    }
    assert names - {"NONE", "CLASS_TO_ERROR", "CODE_TO_ERROR"} == set(ERRORS)


def test_the_tap_reads_the_newest_version_of_all_that_it_can_refuse(jar):
    newest = {each["name"]: each["validVersions"].split("-")[-1] for each in requests_of(jar)}
    for name in REFUSABLE:
        version = int(newest[f"{name}Request"])
        assert layout(f"{name}Request", version) and layout(f"{name}Response", version), name
