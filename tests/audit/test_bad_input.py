import json
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kafkalab.audit.assessment import assess
from kafkalab.audit.sources.compose.cluster import read_cluster
from kafkalab.errors import UsageError
from tests.audit.building import audit, kraft, save, with_zookeeper, write

KAFKA = "services:\n  k:\n    image: apache/kafka:4.0.0\n"
ALIASES = "a0: &a0 [x, x, x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "there is no compose file"),
        ({"compose.yaml": ""}, "is not a compose file"),
        ({"compose.yaml": "just some text"}, "is not a compose file"),
        ({"compose.yaml": "apiVersion: v1\nkind: Pod\n"}, "is not a compose file"),
        ({"compose.yaml": KAFKA.replace("image: ", "image:\xa0")}, "no-break space"),
        ({"compose.yaml": "services: [a]"}, "services must be a mapping"),
        ({"compose.yaml": "services: {db: {image: postgres}, z: {image: zookeeper}}"}, "no Kafka broker"),
        ({"compose.yaml": "services: {k: {image: '${IMAGE}'}}"}, "set IMAGE"),
        ({"compose.yaml": KAFKA + "    profiles: [kafka]"}, "--profile kafka"),
        ({"compose.yaml": KAFKA + "    environment: {A: '${RF:?}'}"}, "required variable RF"),
        ({"compose.yaml": KAFKA + "    environment: [A: 1]"}, "write NAME=value"),
        ({"compose.yaml": KAFKA + "    deploy: {replicas: many}"}, "not a whole number"),
        ({"compose.yaml": KAFKA + "    extends: k"}, "in a circle"),
        ({"compose.yaml": KAFKA + "    extends: other"}, 'no service "other"'),
        ({"compose.yaml": "include: [compose.yaml]"}, "include each other"),
        ({"compose.yaml": "include: [gone.yaml]"}, "does not exist"),
        ({"compose.yaml": "include: ['oci://example.invalid/x']"}, "fetches nothing"),
        ({"compose.yaml": KAFKA + "#" * 300_000}, "larger than the limit"),
        ({"compose.yaml": ALIASES + KAFKA}, "the limit"),
        ({"compose.yaml": KAFKA + f"    ports: [{'1-1000, ' * 20}]"}, "limit of 10,000 items"),
        ({"compose.yaml": KAFKA + "    env_file: big.env", "big.env": "#" * 2**22}, "limit of 2 MiB"),
        ({"compose.yaml": KAFKA + "    scale: 1000000"}, "limit of 200 nodes"),
        ({"compose.yaml": f"include: [{'k.yaml, ' * 200}]", "k.yaml": KAFKA}, "limit of 100 files"),
        ({"compose.yaml": KAFKA + "    hostname: $A", ".env": "A=x\n" + "A=$A$A\n" * 60}, "past the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_named(tmp_path, files, message):
    write(tmp_path, files)
    with pytest.raises(UsageError, match=message):
        read_cluster([tmp_path], env={})


@pytest.mark.parametrize(
    "files",
    [
        {"compose.yaml": KAFKA + "    environment:\n      PASSWORD: hunter2: x"},
        {"compose.yaml": KAFKA + "    environment:\n      PASSWORD: *hunter2"},
        {"compose.yaml": KAFKA + "    environment:\n      PASSWORD: !hunter2!x"},
        {"compose.yaml": KAFKA + "    environment:\n      PASSWORD: a\n      PASSWORD: hunter2"},
        {"compose.yaml": KAFKA + "    environment:\n      PASSWORD: ${hunter2"},
        {"compose.yaml": KAFKA + "    environment:\n      PASSWORD: ${A:?hunter2}"},
        {"compose.yaml": KAFKA + "    environment:\n      PASSWORD: [hunter2]"},
        {"compose.yaml": KAFKA, ".env": 'PASSWORD="hunter2'},
        {"compose.yaml": KAFKA, ".env": "hunter2 !"},
    ],
)
def test_an_error_gives_the_line_and_never_its_text(tmp_path, files):
    write(tmp_path, files)
    with pytest.raises(UsageError, match=r"(\.yaml|\.env):\d+") as caught:
        read_cluster([tmp_path], env={})
    assert "hunter2" not in str(caught.value) + repr(caught.value.problems)


def test_what_another_service_lacks_does_not_stop_the_audit(tmp_path):
    database = {"image": "postgres", "env_file": "secrets.env", "environment": {"A": "${PASSWORD:?}"}}
    assert audit(tmp_path, kraft() | {"db": database}).passed


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_mounted_pipe_is_not_opened(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    services = kraft(settings={}, volumes=["./pipe:/mnt/shared/config/server.properties"])
    assert audit(tmp_path, services).survives is None


ODD = [*"'\"$:/=@,- \0~²", "", "k1", "-1", "9" * 5000, "${", "1@", "A://:1", "x" * 300, "./", "\ud800"]
MEANINGFUL = ["sh -c", "kafka-server-start.sh", "--override", "controller", "a.sh", "server.properties"]
WORDS = st.sampled_from(ODD + MEANINGFUL)
TEXTS = st.lists(WORDS, max_size=4).map("".join)
KEYS = st.sampled_from(
    ["path", "source", "target", "type", "file", "service", "replicas", "aliases", "default"]
)
VALUES = st.recursive(
    st.none() | st.integers(-1, 3) | TEXTS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=4,
)
FIELDS = "image command entrypoint environment env_file ports volumes configs networks deploy extends links"


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(st.data(), st.sampled_from([kraft, with_zookeeper]))
def test_a_mangled_file_gets_an_audit_or_an_error_and_never_a_traceback(tmp_path_factory, data, shape):
    services = json.loads(json.dumps(shape()))
    service = services[data.draw(st.sampled_from(list(services)))]
    service["environment"][data.draw(st.sampled_from(list(service["environment"])))] = data.draw(TEXTS)
    service |= data.draw(st.dictionaries(st.sampled_from(FIELDS.split()), VALUES, max_size=1))
    try:
        result = assess(read_cluster([save(tmp_path_factory.getbasetemp(), services)], env={}))
    except UsageError as error:
        assert error.message
    else:
        assert result.passed == all(finding.severity != "error" for finding in result.findings)
