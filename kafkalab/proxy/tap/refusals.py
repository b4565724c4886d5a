"""An answer that carries an error, made from a request and the schemas of both."""

from collections.abc import Mapping
from typing import Any

from kafkalab.proxy.tap.frames import Header
from kafkalab.proxy.tap.messages import ERROR_FIELDS, answer_layout, layout
from kafkalab.spec.error_names import ERRORS

# The fields that say which thing a part of an answer is about, with the names that requests have for them.
_TOPIC, _PARTITION = ("name", "topic"), ("index", "partition", "partition_index")
_OTHERS = "topic_id group_id key transactional_id member_id resource_type resource_name"
_SUBJECTS = {
    **dict.fromkeys(_TOPIC, _TOPIC),
    **dict.fromkeys(_PARTITION, _PARTITION),
    **{name: (name,) for name in _OTHERS.split()},
}
# Kafka answers -1 for these beside an error, though their schemas' default is 0.
_UNKNOWN = {"base_offset", "committed_offset", "high_watermark", "low_watermark", "node_id", "port"}
# A broker gives other errors of these requests for each topic or partition, and clients look for them there.
_OF_THE_WHOLE = {
    "Fetch": {"FETCH_SESSION_ID_NOT_FOUND", "INVALID_FETCH_SESSION_EPOCH", "FETCH_SESSION_TOPIC_ID_ERROR"},
    "Metadata": {"REBOOTSTRAP_REQUIRED"},
}
# OffsetFetch gives these for a partition, and all others for the group.
_OF_AN_OFFSET = {
    "UNSTABLE_OFFSET_COMMIT",
    "UNKNOWN_TOPIC_OR_PARTITION",
    "UNKNOWN_TOPIC_ID",
    "TOPIC_AUTHORIZATION_FAILED",
}


def refusal(header: Header, request: Any, error: str, cluster: Mapping[str, Any]) -> bytes | None:
    """A whole frame, or None where it has no place for an error, as in a session's Fetch that names no partition.

    `cluster` is what a real Metadata answer said of the brokers: clients ignore one that lists none.
    """
    shape = answer_layout(header)
    if (header.name, error) == ("ApiVersions", "UNSUPPORTED_VERSION"):
        shape = layout("ApiVersionsResponse", 0)
    if shape is None:
        return None
    fields = _mirror(shape.struct, shape.version, _values(request), ERRORS[error])
    if header.name == "Metadata":
        fields |= cluster
    of_an_offset = header.name == "OffsetFetch" and error in _OF_AN_OFFSET
    if of_an_offset or error not in _OF_THE_WHOLE.get(header.name, {error}):
        for whole in (fields, *fields.get("groups", ())):
            whole["error_code"] = 0
    return shape.encode_answer(header.correlation, fields) if _has_error(fields) else None


def _mirror(struct: Any, version: int, asked: dict[str, Any], code: int) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for field in struct.untagged_fields(version):
        if field.name in ERROR_FIELDS:
            fields[field.name] = code
        elif field.is_struct_array():
            fields[field.name] = [
                _mirror(field, version, item, code) for item in _items(field, version, asked)
            ]
        else:
            named = (asked[name] for name in _SUBJECTS.get(field.name, ()) if asked.get(name) is not None)
            fields[field.name] = next(named, -1 if field.name in _UNKNOWN else field.default)
    return fields


def _items(array: Any, version: int, asked: dict[str, Any]) -> list[dict[str, Any]]:
    """The items of the request's first list, if this array of the answer is about the same things."""
    subjects = [field.name for field in array.untagged_fields(version) if field.name in _SUBJECTS]
    listed = next((value for value in asked.values() if isinstance(value, list)), [])
    if not subjects:
        return []
    items = [{subjects[0]: item} if isinstance(item, int | str) else _values(item) for item in listed]
    return [item for item in items if any(name in item for each in subjects for name in _SUBJECTS[each])]


def _values(part: Any) -> dict[str, Any]:
    version = part.version
    return {name: getattr(part, name) for name, field in part.fields.items() if field.for_version_q(version)}


def _parts(fields: dict[str, Any]) -> list[dict[str, Any]]:
    return [part for value in fields.values() if isinstance(value, list) for part in value]


def _has_error(fields: dict[str, Any]) -> bool:
    return any(map(fields.get, ERROR_FIELDS)) or any(_has_error(part) for part in _parts(fields))
