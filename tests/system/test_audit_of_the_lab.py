"""The live audit on real brokers. It is here to share this folder's lab."""

import json

import pytest

from kafkalab.cluster import snapshot, wire
from tests.cli.test_audit import run

READING = {"ApiVersions", "Metadata", "DescribeConfigs", "DescribeLogDirs", "DescribeQuorum"}
READING |= {"DescribeTopicPartitions", "ListPartitionReassignments"}


@pytest.mark.kafka
@pytest.mark.slow
def test_a_topic_with_one_replica_is_an_error_and_the_cluster_is_only_read(lab, monkeypatch):
    sent = []

    class Recording(wire.Connection):
        def _exchange(self, request, timeout):
            sent.append(request)
            return super()._exchange(request, timeout)

    monkeypatch.setattr(snapshot, "Connection", Recording)
    lonely = lab.create_topic("lonely", replication_factor=1)
    holder = lonely.leader().name
    done = run("--bootstrap-server", lab.bootstrap, "--json")
    lonely.delete()
    assert done.stdout, repr(done.exception)
    document = json.loads(done.stdout)
    errors = {each["kind"]: each["topics"] for each in document["findings"] if each["severity"] == "error"}
    assert (done.exit_code, document["brokers"], "unknown" in errors) == (1, 3, False), errors
    assert "lonely" in errors["topic-rf-1"]
    stopping = {
        row["down"] for row in document["outages"] for stop in row["stops"] if "lonely" in stop["topics"]
    }
    assert stopping == {holder}
    assert {"Metadata", "DescribeConfigs"} <= {each.name.removesuffix("Request") for each in sent} <= READING
    assert not any(each.allow_auto_topic_creation for each in sent if each.name == "MetadataRequest")
