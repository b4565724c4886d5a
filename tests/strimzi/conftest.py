import json
import secrets
from contextlib import contextmanager

import pytest

from kafkalab.waiting import wait_until
from tests.driving import kafkalab
from tests.strimzi.cluster import IMAGE, SEPARATE, STAND_IN, Cluster
from tests.strimzi.reconciling import stand_in_for_operator


@contextmanager
def running(pools, folder):
    """kafkalab then has only the Role in the docs."""
    cluster, operator = Cluster(f"test-{secrets.token_hex(4)}", pools, folder), None
    try:
        cluster.create()
        operator = STAND_IN and stand_in_for_operator(cluster)
        (folder / "kubeconfig").write_text(json.dumps(cluster.limited()))
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("KUBECONFIG", str(folder / "kubeconfig"))
            patch.setenv("KAFKALAB_HELPER_IMAGE", IMAGE * STAND_IN)
            yield cluster
            assert kafkalab("down", *cluster.flags).returncode == 0
    finally:
        if operator:
            operator.close(30)
        cluster.kubectl("delete", "statefulsets,deployments,kafka", "--all", "--cascade=orphan")
        cluster.kubectl("delete", "pods", "--all", "--grace-period=1", "--timeout=60s")


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with running(SEPARATE, tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.fixture
def cluster(shared, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    try:
        yield shared
        wait_until("kafkalab to leave no trace", lambda: ", ".join(shared.traces()) or None, 20, 0.5)
    finally:
        if shared.traces():
            kafkalab("down", *shared.flags)
        shared.await_ready()
