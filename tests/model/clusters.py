"""Small clusters of any shape and settings, for properties."""

from hypothesis import strategies as st

from kafkalab.model.partition import Failure
from kafkalab.spec.cluster import REPLICATION_DEFAULTS, ClusterSpec, NodeSpec


@st.composite
def clusters(draw):
    brokers = draw(st.integers(1, 4))
    zookeeper = draw(st.booleans())
    combined = 0 if zookeeper else draw(st.integers(0, brokers))
    dedicated = draw(st.integers(0 if combined else 1, 3))
    racks = st.sampled_from(draw(st.sampled_from([[None], ["a", "b"], ["a", "b", "c"], ["a", "b", None]])))
    nodes = [
        NodeSpec(f"b{n}", n, ("broker", "controller") if n < combined else ("broker",), draw(racks))
        for n in range(brokers)
    ]
    role = "zookeeper" if zookeeper else "controller"
    nodes += [NodeSpec(f"q{n}", 100 + n, (role,), draw(racks)) for n in range(dedicated)]
    settings = {key: str(draw(st.integers(1, 4))) for key in REPLICATION_DEFAULTS}
    return ClusterSpec(
        draw(st.sampled_from(["3.5.0", "3.9.2"])), tuple(draw(st.permutations(nodes))), settings
    )


@st.composite
def failing_clusters(draw, ways=("stop", "kill")):
    spec = draw(clusters())
    names = draw(st.lists(st.sampled_from([node.name for node in spec.nodes]), unique=True, max_size=4))
    return spec, [Failure(name, draw(st.sampled_from(ways))) for name in names]
