"""The bodies of requests and answers, decoded and encoded by kafka-python from Kafka's schemas."""

import io
import threading
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

from kafka.protocol.data_container import DataContainer
from kafka.protocol.schemas import BaseField, StructField, load_json
from kafka.protocol.schemas.fields.codecs.tagged_fields import TaggedFields

from kafkalab.proxy.tap.frames import Header
from kafkalab.proxy.tap.own_schemas import STARTS, own_schema

# kafka-python's compiled decoder is quicker, but a long run of damaged bytes takes it quadratic time.
_COMPILED_UP_TO = 32 * 1024
ERROR_FIELDS = ("error_code", "partition_error_code")
_BUILDING = threading.Lock()
# What follows their known fields is left unread.
_ONLY_THE_START = {*STARTS, "ApiVersionsRequest"}


class Layout:
    """One version of a request or of an answer."""

    def __init__(self, schema: dict[str, Any], version: int) -> None:
        self.struct, self.version = StructField(schema), version
        self.struct.set_data_class(type(schema["name"], (DataContainer,), {"_struct": self.struct}))
        first, last = BaseField.parse_versions(schema["flexibleVersions"])
        self._flexible = first <= version <= last
        # A client must be able to read this header before it knows the broker's versions.
        self._tagged_header = self._flexible and schema["name"] != "ApiVersionsResponse"
        self._whole = schema["name"] not in _ONLY_THE_START
        self._style = {"compact": self._flexible, "tagged": self._flexible and self._whole}
        self._compiled = self.struct.compiled_decode_from(version, **self._style)
        self._error_paths = list(_error_paths(self.struct, version))

    def decode(self, frame: bytes, at: int) -> Any:
        """`at` is where the header's tagged fields would begin. Damage raises nearly anything."""
        if len(frame) <= _COMPILED_UP_TO and not (self._tagged_header and frame[at]):
            body, end = self._compiled(frame, at + self._tagged_header)
        else:
            stream = io.BytesIO(frame)
            stream.seek(at)
            if self._tagged_header:
                TaggedFields([]).decode(stream)
            body, end = self.struct.decode(stream, self.version, **self._style), stream.tell()
        if end > len(frame):
            raise ValueError("the message is cut short")
        return body

    def encode_answer(self, correlation: int, fields: dict[str, Any]) -> bytes:
        body: bytes = self.struct.encode(fields, self.version, self._flexible, self._flexible)
        frame = correlation.to_bytes(4, signed=True) + bytes(self._tagged_header) + body
        return len(frame).to_bytes(4) + frame

    def errors(self, answer: Any) -> list[int]:
        """The distinct error codes anywhere in an answer."""
        codes: dict[int, None] = {}
        for *path, last in self._error_paths:
            parts = [answer]
            for name in path:
                parts = [inner for part in parts for inner in getattr(part, name) or ()]
            codes.update({code: None for part in parts if (code := getattr(part, last))})
        return list(codes)


def request_layout(header: Header) -> Layout | None:
    return layout(f"{header.name}Request", header.version)


def answer_layout(header: Header) -> Layout | None:
    return layout(f"{header.name}Response", header.version)


@lru_cache(maxsize=1024)
def layout(name: str, version: int) -> Layout | None:
    """None for a message or a version that is not known."""
    with _BUILDING:
        schema = _schema(name)
        if schema is None or version > BaseField.parse_versions(schema["validVersions"])[1]:
            return None
        # Kafka 4 dropped old versions that Kafka 3 still serves.
        return Layout({**schema, "validVersions": f"0-{version}"}, version)


@cache
def _schema(name: str) -> dict[str, Any] | None:
    if own := own_schema(name):
        return own
    try:
        schema: dict[str, Any] = load_json(name)
    except FileNotFoundError:
        return None
    # Kafka 4.4 is one version ahead of kafka-python in these three.
    if name.startswith("ApiVersions") and schema["validVersions"] == "0-4":
        schema["validVersions"] = "0-5"
    if name.startswith("DeleteGroups") and schema["validVersions"] == "0-2":
        schema["validVersions"] = "0-3"
        if name.endswith("Response"):
            message = {**_field("ErrorMessage", "string", "3+"), "nullableVersions": "3+", "default": "null"}
            schema["fields"][-1]["fields"].append(message)
    if name.startswith("TxnOffsetCommit") and schema["validVersions"] == "0-5":
        schema["validVersions"] = "0-6"
        topic = next(field["fields"] for field in schema["fields"] if field["name"] == "Topics")
        topic[:1] = [_field("Name", "string", "0-5"), _field("TopicId", "uuid", "6+")]
    return schema


def _field(name: str, kind: str, versions: str) -> dict[str, str]:
    return {"name": name, "type": kind, "versions": versions}


def _error_paths(struct: Any, version: int) -> Iterator[tuple[str, ...]]:
    for field in struct.untagged_fields(version):
        if field.name in ERROR_FIELDS:
            yield (field.name,)
        elif field.is_struct_array():
            yield from ((field.name, *path) for path in _error_paths(field, version))
