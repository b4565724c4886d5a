"""What `render` writes, read back: the two share no code for Compose's format."""

import pytest

from kafkalab.audit.assessment import assess
from kafkalab.audit.sources.compose.cluster import read_cluster
from kafkalab.runtimes.docker.compose_file import port_purposes, render
from kafkalab.runtimes.protocol import Blueprint
from kafkalab.spec.flags import MODES
from kafkalab.spec.options import ClusterOptions
from kafkalab.spec.ports import PortPicker
from tests.audit.building import kinds


@pytest.mark.parametrize("image", [None, "mirror.example/own-kafka:{version}"])
@pytest.mark.parametrize("mode", MODES)
def test_a_rendered_file_passes_and_gives_back_its_shape(tmp_path, mode, image):
    spec = ClusterOptions(mode=mode, racks=3).spec()
    ports = PortPicker(lambda port: True).for_nodes(spec.nodes, port_purposes)
    blueprint = Blueprint(
        name="lab",
        runtime="docker",
        token="t",
        spec=spec,
        ports=ports,
        cluster_id="q1Sh-9_ISia_zwGINzRvyQ",
        image=image,
    )
    (tmp_path / "compose.yaml").write_text(render(blueprint), encoding="utf-8")
    result = assess(read_cluster([tmp_path], env={}))
    assert result.passed
    assert kinds(result) <= {"combined-quorum", "unknown-image"}
    again = result.reading.lab_options()[0].spec()
    assert [(node.name, node.id, node.roles) for node in again.nodes] == [
        (node.name, node.id, node.roles) for node in spec.nodes
    ]
    assert [node.rack for node in again.brokers] == [node.rack for node in spec.brokers]
    assert spec.settings.items() <= again.settings.items()
