"""Public compose files against their model-labelled readings, and the files that kafkalab ships."""

import json

import pytest

from kafkalab.audit.assessment import assess
from kafkalab.audit.nodes import Origin
from kafkalab.audit.sources.compose.cluster import read_cluster
from tests.audit.building import FINDINGS, REPOSITORY, SAMPLES, fixed, kinds, needs_samples

EXPECTED = json.loads((SAMPLES / "expected.json").read_text()) if SAMPLES.is_dir() else {}
ORIGINS = {
    "set by the user": Origin.USER,
    "image default": Origin.IMAGE,
    "Kafka built-in default": Origin.KAFKA,
}
# The labels leave out combined-quorum, which is true of every combined cluster, and name minor kinds too.
COMPARED = {path.stem for path in FINDINGS.glob("*.yaml")} - {"combined-quorum"}


def sample(name):
    return assess(read_cluster([SAMPLES / name], env=EXPECTED[name]["assumed_env"]))


@needs_samples
@pytest.mark.parametrize("name", EXPECTED)
def test_a_public_file_reads_as_labelled(name):
    expected, result = EXPECTED[name], sample(name)
    reading = result.reading
    assert reading.mode == expected["mode"]
    assert len(reading.brokers) == expected["brokers"]
    assert sum("controller" in node.roles for node in reading.nodes) == expected["controllers"]
    assert sum(node.is_zookeeper for node in reading.nodes) == expected["zookeeper_nodes"]
    assert str(reading.brokers[0].image) == expected["image"]
    assert {key: each.value for key, each in reading.effective.items()} == expected["effective"]
    assert {key: each.origin for key, each in reading.effective.items()} == {
        key: ORIGINS[origin] for key, origin in expected["effective_source"].items()
    }
    assert kinds(result) & COMPARED == {fault["kind"] for fault in expected["faults"]} & COMPARED
    assert not result.broken
    assert result.passed == (name in ("cp-combined-anchors", "apache-mixed-roles"))
    assert len(reading.lab_options()[0].spec().nodes) == len(reading.nodes)


@needs_samples
@pytest.mark.parametrize("name", ["apache-combined", "cp-zookeeper-3x3", "apache-mixed-roles"])
def test_the_fixes_make_a_public_file_pass_that_lacks_only_settings(name, tmp_path):
    after = fixed(sample(name), tmp_path, EXPECTED[name]["assumed_env"])
    assert after.passed
    assert not kinds(after, "warning")


@pytest.mark.parametrize("path", sorted((REPOSITORY / "compose").glob("*.yaml")), ids=lambda path: path.name)
def test_a_ready_made_file_passes_with_no_warning(path):
    result = assess(read_cluster([path], env={}))
    assert result.passed
    assert kinds(result) <= {"combined-quorum"}
