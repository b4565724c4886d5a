import uuid

import pytest
from kafka.protocol.api_message import ApiMessage
from kafka.protocol.consumer import FetchResponse, OffsetFetchRequest, OffsetFetchResponse
from kafka.protocol.metadata import MetadataRequest, MetadataResponse

from kafkalab.spec.request_names import REFUSABLE
from tests.proxy.building import Line, fetch, fetched, framed, raw_request

CLASSES = {each.name: each for each in ApiMessage.__subclasses__() if each._class_version is None}
SAMPLES = {"string": "thing", "uuid": uuid.UUID(int=5), "int32": 12345}
# These requests name topics, partitions, groups or keys, and their answers must name them too.
MIRRORED = "Produce Fetch Metadata OffsetCommit OffsetFetch ListOffsets AddPartitionsToTxn TxnOffsetCommit"
VERSIONS = [
    (name, version)
    for name in REFUSABLE
    if name != "ConsumerGroupHeartbeat"
    for version in range(CLASSES[f"{name}Request"].valid_versions[0], len(CLASSES[f"{name}Request"]))
]


def filled(struct, version):
    values = {}
    for field in struct.untagged_fields(version):
        if field.is_struct_array():
            values[field.name] = [field(**filled(field, version))] * 2
        elif field.is_array():
            values[field.name] = [SAMPLES.get(field.array_of.type_str, 1)] * 2
        elif field.type_str in SAMPLES or field.name == "acks":
            values[field.name] = SAMPLES.get(field.type_str, 1)
    return values


def leaves(value, name=None):
    if isinstance(value, dict):
        return [leaf for key, inner in value.items() for leaf in leaves(inner, key)]
    if isinstance(value, list):
        return [leaf for inner in value for leaf in leaves(inner, name)]
    return [(name, value)]


def refused(name, frame, error="NOT_COORDINATOR", line=None):
    line = line or Line()
    line.arm("refuse", name, error=error)
    line.talk.from_client(frame)
    return line.client[-1] if line.client else None


@pytest.mark.parametrize(("name", "version"), VERSIONS)
def test_every_version_gets_a_well_formed_error(name, version):
    asked, told = CLASSES[f"{name}Request"], CLASSES[f"{name}Response"]
    frame = refused(name, framed(asked(version=version, **filled(asked._struct, version)), 77))
    # kafka-python reads any failed ApiVersions as version 0, which Kafka sends only for a wrong version.
    answer = ApiMessage.decode.__func__(told, frame, version=version, header=True, framed=True)
    assert answer.header.correlation_id == 77
    assert answer.encode(header=True, framed=True) == frame
    found = leaves(answer.to_dict())
    assert ("error_code", 16) in found or ("partition_error_code", 16) in found
    values = [value for _, value in found]
    if name in MIRRORED.split() or (name == "FindCoordinator" and version >= 4):
        assert values.count("thing") + values.count(str(SAMPLES["uuid"])) >= 2
        assert name in ("Metadata", "FindCoordinator") or values.count(12345) >= 4


def test_consumer_group_heartbeat():
    frame = refused("ConsumerGroupHeartbeat", raw_request(68, 1, b"\0\2g\2m" + bytes(20)))
    # Header, throttle, error, message, member id, epoch, interval, assignment and tags.
    assert frame[4:].hex() == "00000001 00 00000000 0010 01 00 00000000 00000000 ff 00".replace(" ", "")


def test_delete_groups_of_kafka_4_4():
    frame = refused("DeleteGroups", raw_request(42, 3, b"\0\2\2g\0"))
    # Header, throttle, and one result with its group, error, null message and tags. Then the answer's tags.
    assert frame[4:].hex() == "00000001 00 00000000 02 0267 0010 00 00 00".replace(" ", "")


def fetch_errors(frame):
    answer = FetchResponse.decode(frame, version=12, header=True, framed=True)
    return answer.error_code, [part.error_code for topic in answer.responses for part in topic.partitions]


def test_a_partitions_error_waits_for_a_fetch_that_names_one():
    line = Line()
    assert refused("Fetch", fetch(None), "OFFSET_OUT_OF_RANGE", line) is None
    assert (line.broker, line.hits) == ([fetch(None)], [])
    line.talk.from_broker(fetched(b""), True)
    line.talk.from_client(fetch(0, correlation=2))
    assert (fetch_errors(line.client[-1]), len(line.hits)) == ((0, [1]), 1)


def test_a_sessions_error_needs_no_partition():
    assert fetch_errors(refused("Fetch", fetch(None), "FETCH_SESSION_ID_NOT_FOUND")) == (70, [])


@pytest.mark.parametrize("version", range(2, len(OffsetFetchRequest)))
@pytest.mark.parametrize(
    ("error", "of_group", "of_partition"), [("UNSTABLE_OFFSET_COMMIT", 0, 88), ("NOT_COORDINATOR", 16, 16)]
)
def test_offset_fetch_spares_the_group_a_partitions_error(version, error, of_group, of_partition):
    request = OffsetFetchRequest(version=version, **filled(OffsetFetchRequest._struct, version))
    frame = refused("OffsetFetch", framed(request), error)
    answer = OffsetFetchResponse.decode(frame, version=version, header=True, framed=True)
    groups = answer.groups if version >= 8 else [answer]
    assert {group.error_code for group in groups} == {of_group}
    parts = [part for group in groups for topic in group.topics for part in topic.partitions]
    assert {part.error_code for part in parts} == {of_partition}


def test_metadata_still_lists_the_brokers():
    line, brokers = Line(), [MetadataResponse.MetadataResponseBroker(node_id=1, host="h", port=9)]
    request = framed(MetadataRequest(version=9, topics=[MetadataRequest.MetadataRequestTopic(name="t")]))
    line.exchange(request, framed(MetadataResponse(version=9, brokers=brokers)))
    frame = refused("Metadata", request, "LEADER_NOT_AVAILABLE", line)
    answer = MetadataResponse.decode(frame, version=9, header=True, framed=True)
    assert ([each.port for each in answer.brokers], answer.topics[0].error_code) == ([9], 5)


def test_a_request_whose_answer_has_no_place_for_an_error_goes_on():
    line, request = Line(), framed(MetadataRequest(version=9, topics=None))
    assert refused("Metadata", request, line=line) is None
    assert (line.broker, line.hits) == ([request], [])
