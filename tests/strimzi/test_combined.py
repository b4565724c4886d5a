import pytest

from tests.driving import ROOT, chaos
from tests.strimzi.cluster import COMBINED
from tests.strimzi.conftest import running


@pytest.mark.kubernetes
@pytest.mark.kafka
@pytest.mark.extra
def test_nodes_with_both_roles(tmp_path):
    with running(COMBINED, tmp_path) as cluster:
        [run] = chaos("leader-kill", *cluster.flags, "--yes", "--out", tmp_path, cwd=ROOT)
    assert run["records"]["acknowledged"] and not run["records"]["lost"]
