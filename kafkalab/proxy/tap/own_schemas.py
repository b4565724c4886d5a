"""The messages that kafka-python has no schema for. All their versions have the flexible encoding."""

from typing import Any

# A field is a type, with `?` if it can be null and its versions after a space. A list holds one struct.
_Fields = dict[str, Any]

_MEMBER = {"GroupId": "string", "MemberId": "string"}
_ERROR = {"ErrorCode": "int16", "ErrorMessage": "string?"}
_ANSWER = {"ThrottleTimeMs": "int32", **_ERROR}
_RANGE = {"FirstOffset": "int64", "LastOffset": "int64"}
_LEADER = {"CurrentLeader": {"LeaderId": "int32", "LeaderEpoch": "int32"}}


def _topics(partition: _Fields) -> list[_Fields]:
    return [{"TopicId": "uuid", "Partitions": [{"PartitionIndex": "int32", **partition}]}]


_ACKNOWLEDGED = _topics({"AcknowledgementBatches": [{**_RANGE, "AcknowledgeTypes": "[]int8"}]})
_ENDPOINTS = [{"NodeId": "int32", "Host": "string", "Port": "int32", "Rack": "string?"}]
_SHARE_SESSION = {"GroupId": "string?", "MemberId": "string?", "ShareSessionEpoch": "int32"}

# Of these only the start is needed.
STARTS: dict[str, _Fields] = {
    **{f"{kind}GroupHeartbeatRequest": _MEMBER for kind in ("Consumer", "Streams", "Share")},
    **{f"{kind}GroupHeartbeatResponse": _ANSWER for kind in ("Streams", "Share")},
    # All of a refusal, which the tap must be able to write.
    "ConsumerGroupHeartbeatResponse": {
        **_ANSWER,
        "GivenMemberId": "string?",
        "MemberEpoch": "int32",
        "HeartbeatIntervalMs": "int32",
        "NullAssignment": "int8",
    },
}
_WHOLE: dict[str, _Fields] = {
    "ShareFetchRequest": {
        **_SHARE_SESSION,
        **dict.fromkeys(("MaxWaitMs", "MinBytes", "MaxBytes", "MaxRecords", "BatchSize"), "int32"),
        "ShareAcquireMode": "int8 2+",
        "IsRenewAck": "bool 2+",
        "Topics": _ACKNOWLEDGED,
        "ForgottenTopicsData": [{"TopicId": "uuid", "Partitions": "[]int32"}],
    },
    "ShareFetchResponse": {
        **_ANSWER,
        "AcquisitionLockTimeoutMs": "int32",
        "Responses": _topics(
            {
                **_ERROR,
                "AcknowledgeErrorCode": "int16",
                "AcknowledgeErrorMessage": "string?",
                **_LEADER,
                "Records": "records?",
                "AcquiredRecords": [{**_RANGE, "DeliveryCount": "int16"}],
            }
        ),
        "NodeEndpoints": _ENDPOINTS,
    },
    "ShareAcknowledgeRequest": {**_SHARE_SESSION, "IsRenewAck": "bool 2+", "Topics": _ACKNOWLEDGED},
    "ShareAcknowledgeResponse": {
        **_ANSWER,
        "AcquisitionLockTimeoutMs": "int32 2+",
        "Responses": _topics({**_ERROR, **_LEADER}),
        "NodeEndpoints": _ENDPOINTS,
    },
}
_DEFAULTS = {"GivenMemberId": "null", "NullAssignment": "-1"}


def own_schema(name: str) -> dict[str, Any] | None:
    """In the form of Kafka's own. Version 0 of the share messages was a preview, which no release speaks."""
    if not (fields := STARTS.get(name) or _WHOLE.get(name)):
        return None
    return {
        "name": name,
        "type": "data",
        "validVersions": "0-1" if name in STARTS else "1-2",
        "flexibleVersions": "0+",
        "fields": _fields(fields),
    }


def _fields(fields: _Fields) -> list[dict[str, Any]]:
    return [{"name": name, "versions": "0+", **_field(name, kind)} for name, kind in fields.items()]


def _field(name: str, kind: Any) -> dict[str, Any]:
    if isinstance(kind, list):
        return {"type": f"[]{name}Item", "fields": _fields(kind[0])}
    if isinstance(kind, dict):
        return {"type": f"{name}Struct", "fields": _fields(kind)}
    word, _, versions = kind.partition(" ")
    nullable = {"nullableVersions": "0+"} if word.endswith("?") else {}
    default = {"default": _DEFAULTS[name]} if name in _DEFAULTS else {}
    return {"type": word.rstrip("?"), "versions": versions or "0+", **nullable, **default}
