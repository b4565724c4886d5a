"""A fix that the audit prints gives no new error, whether it is pasted alone or with all the others."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kafkalab.audit.assessment import assess
from kafkalab.audit.sources.compose.cluster import read_cluster
from tests.audit.building import (
    FINDINGS,
    REPOSITORY,
    SAFE,
    SAMPLE_ENV,
    SAMPLES,
    audit,
    fixed,
    kraft,
    with_zookeeper,
    write,
)

PROJECTS = [
    *((path, {}) for path in sorted(FINDINGS.glob("*.yaml"))),
    *((path, {}) for path in sorted(REPOSITORY.glob("compose/*.yaml"))),
    *((path, {}) for path in sorted(REPOSITORY.glob("examples/**/compose.yaml"))),
    *((path, SAMPLE_ENV) for path in sorted(SAMPLES.glob("*/compose.yaml"))),
]


def errors(result):
    return {(each.kind, each.setting) for each in result.findings if each.severity == "error"}


def new_errors(result, folder, env=None):
    fixable = [each for each in result.findings if each.edits]
    found = set()
    for findings in [*([each] for each in fixable), fixable]:
        after = errors(fixed(result, folder, env, findings))
        # With one of several unknown settings given, the rest are told under their own names.
        found |= {
            each for each in after - errors(result) if each[0] != "unknown" or result.survives is not None
        }
    return found


@pytest.mark.parametrize("survive", [1, 2])
@pytest.mark.parametrize(("path", "env"), PROJECTS, ids=[f"{p.parent.name}/{p.name}" for p, _ in PROJECTS])
def test_the_fixes_of_a_sample_give_no_new_error(tmp_path, path, env, survive):
    assert new_errors(assess(read_cluster([path], env=env), survive), tmp_path, env) == set()


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(
    chosen=st.dictionaries(st.sampled_from([*SAFE, "CFG_MIN_INSYNC_REPLICAS", "MIN_ISR"]), st.integers(1, 4)),
    image=st.sampled_from(["confluentinc/cp-kafka:7.5.0", "wurstmeister/kafka", "example/broker:1"]),
    count=st.sampled_from([2, 3, 5]),
    survive=st.sampled_from([1, 2]),
)
def test_whatever_the_settings_the_fixes_give_no_new_error(tmp_path_factory, chosen, image, count, survive):
    folder = tmp_path_factory.mktemp("fix")
    assert new_errors(audit(folder, with_zookeeper(image, count, settings=chosen), survive), folder) == set()


def test_a_min_isr_of_two_brings_the_factors_that_it_needs(tmp_path):
    factors = {name: 2 for name in SAFE if "FACTOR" in name}
    assert fixed(audit(tmp_path, kraft("example/broker:1", settings=factors)), tmp_path).passed


def test_a_fix_for_a_mounted_file_goes_into_that_file(tmp_path):
    services = with_zookeeper("bitnamilegacy/kafka:3.9.0", settings={})
    for n in (1, 2, 3):
        write(tmp_path, {f"{n}.properties": f"broker.id={n}\nzookeeper.connect=z1,z2,z3\n"})
        services[f"k{n}"]["volumes"] = [f"./{n}.properties:/bitnami/kafka/config/server.properties"]
    result = audit(tmp_path, services)
    assert not result.passed
    assert fixed(result, tmp_path).passed


def test_no_listener_name_is_offered_beside_a_protocol_between_brokers(tmp_path):
    own = {
        "ADVERTISED_LISTENERS": "PLAINTEXT://localhost:9092",
        "SECURITY_INTER_BROKER_PROTOCOL": "PLAINTEXT",
    }
    result = audit(tmp_path, kraft(settings=SAFE | own))
    assert errors(result) == {("peers-advertise-localhost", None)}
    assert result.findings[0].fix
    assert new_errors(result, tmp_path) == set()
