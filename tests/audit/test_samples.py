"""Whole projects in the styles that people write, and the files that kafkalab ships."""

import pytest
from ruamel.yaml import YAML

from kafkalab.audit.assessment import assess
from kafkalab.audit.nodes import Origin
from kafkalab.audit.sources.compose.cluster import read_cluster
from tests.audit.building import REPOSITORY, SAMPLE_ENV, SAMPLES, fixed, kinds, values

EXPECTED = YAML(typ="safe").load(SAMPLES / "expected.yaml")


def sample(name):
    return assess(read_cluster([SAMPLES / name], env=SAMPLE_ENV))


def test_every_sample_is_labelled():
    assert {path.parent.name for path in SAMPLES.glob("*/compose.yaml")} == EXPECTED.keys()


@pytest.mark.parametrize("name", EXPECTED)
def test_a_sample_reads_as_labelled(name):
    expected, result = EXPECTED[name], sample(name)
    reading, roles = result.reading, ("broker", "controller", "zookeeper")
    assert reading.mode == expected["mode"]
    assert [sum(role in node.roles for node in reading.nodes) for role in roles] == expected["nodes"]
    assert str(reading.brokers[0].image) == expected["image"]
    assert values(reading) == expected["values"]
    origins = [Origin[word.upper()] for word in expected["origins"]]
    assert [each.origin for each in reading.effective.values()] == origins
    assert kinds(result) == set(expected["findings"])
    assert not result.broken
    assert result.passed == (name in ("sound", "mixed-roles"))
    assert len(reading.lab_options()[0].spec().nodes) == len(reading.nodes)


@pytest.mark.parametrize("name", ["image-from-variable", "zookeeper-ensemble", "mixed-roles"])
def test_the_fixes_make_a_sample_pass_that_lacks_only_settings(name, tmp_path):
    after = fixed(sample(name), tmp_path, SAMPLE_ENV)
    assert after.passed
    assert not kinds(after, "warning")


@pytest.mark.parametrize("path", sorted((REPOSITORY / "compose").glob("*.yaml")), ids=lambda path: path.name)
def test_a_ready_made_file_passes_with_no_warning(path):
    result = assess(read_cluster([path], env={}))
    assert result.passed
    assert kinds(result) <= {"combined-quorum"}
