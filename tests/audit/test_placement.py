"""Where Kubernetes can put Strimzi's pods, and what one machine, zone or drain then takes."""

import json
from itertools import product
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from kafkalab.audit.assessment import assess
from kafkalab.audit.sources.kinds import read_files
from tests.audit.building import kinds

HOST, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
BY_ZONE, BY_VARIABLE = {"topologyKey": ZONE}, {"type": "environment-variable", "envVarName": "RACK"}
EVERY_POD = {"strimzi.io/cluster": "shop"}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def within(key, *values):
    terms = [{"matchExpressions": [{"key": key, "operator": "In", "values": values}]}]
    return {"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}}}


def affinity(kind, key, labels=EVERY_POD, **more):
    return {
        "affinity": {
            kind: {REQUIRED: [{"topologyKey": key, "labelSelector": {"matchLabels": labels}, **more}]}
        }
    }


def apart(key, labels=EVERY_POD, **more):
    return affinity("podAntiAffinity", key, labels, **more)


def spread(key, labels=EVERY_POD, **more):
    usual = {"topologyKey": key, "maxSkew": 1, "minDomains": 3, "whenUnsatisfiable": "DoNotSchedule"}
    return {"topologySpreadConstraints": [usual | {"labelSelector": {"matchLabels": labels}} | more]}


def both(one, other):
    return {"affinity": one["affinity"] | other["affinity"]}


def pool(name, replicas, pod=None, roles="broker controller", **template):
    template |= {"pod": pod} if pod else {}
    return name, {
        "replicas": replicas,
        "roles": roles.split(),
        **({"template": template} if template else {}),
    }


def audit(*pools, survive=1, by_rack=False, api="v1", zookeeper=None, **kafka):
    def resource(kind, name, spec):
        metadata = {"name": name, "namespace": "kafka", "labels": EVERY_POD}
        return {"apiVersion": f"kafka.strimzi.io/{api}", "kind": kind, "metadata": metadata, "spec": spec}

    config = {"default.replication.factor": 3, "min.insync.replicas": 2}
    spec = {"kafka": {"version": "4.2.0", "config": config} | kafka, "zookeeper": zookeeper}
    items = [resource("Kafka", "shop", spec), *(resource("KafkaNodePool", *each) for each in pools)]
    Path("all.yaml").write_text(json.dumps({"kind": "List", "items": items}, indent=1))
    return assess(read_files([Path("all.yaml")]), survive, rack=by_rack)


def found(result):
    assert result.passed == (not kinds(result, "error"))
    return kinds(result, "error") | kinds(result, "warning")


def apart_pools(voters=None, brokers=None, count=3):
    return pool("voters", 3, voters, "controller"), pool("data", count, brokers, "broker")


BY_NAME = [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["m1"]}]}]
MUST, MAY = {"shared-machine"}, {"may-share-machine"}


@pytest.mark.parametrize(
    ("pod", "expected"),
    [
        (within(HOST, "m1"), MUST),
        (within(HOST, "m1", "m2"), MUST),
        ({"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": BY_NAME}}}}, MUST),
        (
            {
                "affinity": {
                    "nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [*BY_NAME, {"matchFields": [{}]}]}}
                }
            },
            MAY,
        ),
        (affinity("podAffinity", HOST), MUST),
        (affinity("podAffinity", HOST, {"app": "cache"}), MAY),
        (None, MAY),
        (within(HOST, "m1", "m2", "m3"), MAY),
        (apart(HOST), set()),
        (apart(ZONE), set()),
        (apart(HOST, {"strimzi.io/cluster": "another"}), MAY),
        (apart(HOST, namespaces=["another"]), MAY),
        (apart(HOST, namespaces=["another"], namespaceSelector={}), set()),
        (apart(HOST, namespaceSelector={"matchLabels": {"team": "a"}}), MAY),
        (apart(HOST, labelSelector=None), MAY),
        (
            apart(
                HOST, labelSelector={"matchExpressions": [{"key": "strimzi.io/kind", "operator": "Exists"}]}
            ),
            set(),
        ),
        (apart(HOST, {"team": "a"}) | {"metadata": {"labels": {"team": "a"}}}, set()),
        (spread(HOST), set()),
        (spread(HOST, minDomains=None), MAY),
        (spread(HOST, maxSkew=2), MAY),
        (spread(HOST, whenUnsatisfiable="ScheduleAnyway"), MAY),
        (both(within(HOST, "m1", "m2"), apart(HOST)), {"unschedulable"}),
        (within(ZONE, "a") | spread(ZONE), {"unschedulable"}),
    ],
)
def test_a_node_is_a_machine(pod, expected):
    result = audit(pool("all", 3, pod))
    assert found(result) == expected
    assert result.survives == (0 if expected - MAY else 1)


@pytest.mark.parametrize(
    ("pools", "expected"),
    [
        ([pool(name, 1, within(HOST, host)) for name, host in zip("abc", "112", strict=True)], MUST),
        ([pool(name, 1, within(HOST, host)) for name, host in zip("abc", "123", strict=True)], set()),
        (apart_pools(within(HOST, "m1"), apart(HOST)), MUST),
        (apart_pools(apart(HOST), within(HOST, "m1", "m2", "m3"), count=4), MUST),
        (apart_pools(*[within(HOST, "m1", "m2", "m3")] * 2), MAY),
        (apart_pools(*(apart(HOST, {"strimzi.io/pool-name": name}) for name in ("voters", "data"))), set()),
        (apart_pools(None, apart(HOST)), MAY),
        (apart_pools(affinity("podAffinity", HOST, {"strimzi.io/pool-name": "data"}), None), MAY),
    ],
)
def test_pools_are_judged_together(pools, expected):
    assert found(audit(*pools)) == expected


@settings(
    derandomize=True, deadline=None, database=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
@given(st.lists(st.sets(st.sampled_from("wxyz"), min_size=1), min_size=3, max_size=3))
def test_pods_must_share_only_if_no_placement_parts_them(allowed):
    pools = [pool(f"p{number}", 1, within(HOST, *sorted(hosts))) for number, hosts in enumerate(allowed)]
    sizes = {len(set(choice)) for choice in product(*allowed)}
    assert found(audit(*pools)) == (MUST if 3 not in sizes else MAY if sizes != {3} else set())


def test_a_shared_machine_counts_as_one_failure():
    config = {"default.replication.factor": 3, "offsets.topic.replication.factor": 3}
    config |= {"transaction.state.log.min.isr": 1}
    for hosts, survives in (("12345", 2), ("1234", 1), ("123", 1), ("12", 0)):
        result = audit(pool("all", 5, within(HOST, *hosts)), survive=2, config=config)
        assert (result.survives, kinds(result, "error")) == (survives, set() if survives == 2 else MUST)


def test_kafka_parts_the_replicas_when_a_machine_is_its_rack():
    pools = apart_pools(
        apart(HOST, {"strimzi.io/pool-name": "voters"}), within(HOST, "m1", "m2", "m3"), count=6
    )
    assert (audit(*pools, rack={"topologyKey": HOST}).passed, audit(*pools).passed) == (True, False)


@pytest.mark.parametrize(
    ("own", "options", "expected"),
    [
        ({}, {}, MUST),
        ({"pod": apart(HOST)}, {}, set()),
        ({"pod": {"metadata": {}}}, {}, MAY),
        ({"podSet": {}}, {}, MUST),
        ({"podSet": {}}, {"api": "v1beta2", "version": "3.9.0"}, MAY),
        ({"podSet": {}}, {"api": "v1beta2", "version": "4.0.0"}, MUST | {"uncertain-template"}),
    ],
)
def test_a_pool_inherits_the_kafkas_template(own, options, expected):
    assert found(audit(pool("all", 3, **own), template={"pod": within(HOST, "m1")}, **options)) == expected


def test_a_template_that_may_not_apply_does_not_part_the_pods():
    result = audit(pool("all", 3, podSet={}), template={"pod": apart(HOST)}, api="v1beta2", version="4.0.0")
    assert found(result) == MAY | {"uncertain-template"}


def test_zookeeper_has_its_own_template():
    old = {"api": "v1beta2", "version": "3.9.0", "replicas": 3, "template": {"pod": apart(HOST)}}
    for pod, expected in ((within(HOST, "m1"), MUST), (None, MAY), (apart(HOST), set())):
        assert found(audit(zookeeper={"replicas": 3, "template": {"pod": pod}}, **old)) == expected


PINNED = [pool(f"data-{zone}", 1, within(ZONE, zone), "broker") for zone in "abc"]
OWN = {"matchLabelKeys": ["strimzi.io/pool-name"]}
UNKNOWN = {"no-racks", "may-share-zone"}


@pytest.mark.parametrize(
    ("pools", "survives", "racks", "expected"),
    [
        ([pool("all", 3, spread(ZONE))], True, 3, set()),
        ([pool("all", 3, apart(ZONE))], True, 3, set()),
        ([pool("all", 3, within(ZONE, *"abc") | spread(ZONE, minDomains=None))], True, 3, set()),
        ([pool("all", 3, spread(ZONE, minDomains=None))], None, 0, UNKNOWN),
        ([pool("all", 3, spread(ZONE, maxSkew=2))], None, 0, UNKNOWN),
        ([pool("all", 3, spread(ZONE, {"app": "other"}))], None, 0, UNKNOWN),
        ([pool("all", 3, within(ZONE, *"ab"))], False, 0, {"shared-zone", "no-racks"}),
        ([pool("all", 3, affinity("podAffinity", ZONE))], False, 0, {"shared-zone", "no-racks"}),
        (apart_pools(spread(ZONE, **OWN), spread(ZONE, **OWN), count=6), True, 3, set()),
        (apart_pools(spread(ZONE, **OWN), within(ZONE, *"abc"), count=6), None, 3, UNKNOWN),
        (apart_pools(spread(ZONE), spread(ZONE)), None, 0, UNKNOWN),
        ([*PINNED, pool("voters", 3, spread(ZONE, **OWN), "controller")], True, 3, set()),
        ([*PINNED, pool("voters", 3, None, "controller")], True, 3, {"may-share-zone", "unchecked-quorum"}),
        (
            [*PINNED, pool("voters", 3, within(ZONE, *"ab"), "controller")],
            False,
            3,
            {"shared-zone", "unchecked-quorum"},
        ),
    ],
)
def test_the_loss_of_a_zone(pools, survives, racks, expected):
    result = audit(*pools, rack=BY_ZONE, by_rack=True)
    assert (result.survives_rack, len(result.reading.spec().racks)) == (survives, racks)
    assert found(result) - MAY == expected


def test_brokers_that_share_only_within_their_rack_need_no_warning():
    assert not found(audit(*apart_pools(spread(ZONE, **OWN), spread(ZONE, **OWN), count=6), rack=BY_ZONE))


def test_controllers_that_inherit_one_zone_fail():
    voters = pool("voters", 3, None, "controller")
    result = audit(*PINNED, voters, rack=BY_ZONE, template={"pod": within(ZONE, "a")}, by_rack=True)
    assert (result.survives_rack, kinds(result, "error")) == (False, {"rack-loss"})


def with_variable(name, pod=None, roles="broker controller", **entry):
    return pool(name, 1, pod, roles, kafkaContainer={"env": [{"name": "RACK", **(entry or {"value": name})}]})


@pytest.mark.parametrize(
    ("pools", "survives", "errors"),
    [
        ([with_variable(name) for name in "abc"], True, set()),
        ([*map(with_variable, "ab"), with_variable("c", value="a")], False, {"rack-loss"}),
        ([*map(with_variable, "ab"), with_variable("c", valueFrom={})], None, {"no-racks"}),
        ([with_variable(name, within(ZONE, "east")) for name in "abc"], False, {"shared-zone"}),
        (
            [
                *(with_variable(name, within(ZONE, f"eu-{name}"), "broker") for name in "abc"),
                pool("voters", 3, within(ZONE, "eu-a"), "controller"),
            ],
            False,
            {"rack-loss"},
        ),
    ],
)
def test_racks_from_a_variable(pools, survives, errors):
    result = audit(*pools, rack=BY_VARIABLE | BY_ZONE, by_rack=True)
    assert (result.survives_rack, kinds(result, "error")) == (survives, errors)


@pytest.mark.parametrize("kind", ["may-share-machine", "may-share-zone"])
@pytest.mark.parametrize("pod", [None, within("disk", "ssd")])
@pytest.mark.parametrize(
    "roles", [["broker controller"], ["broker", "controller"], ["broker", "broker", "controller"]]
)
def test_the_lines_of_a_warning_forbid_what_it_warns_of(kind, pod, roles):
    pools = dict(
        pool(f"p{number}", 3, json.loads(json.dumps(pod)), each) for number, each in enumerate(roles)
    )
    (finding,) = (each for each in audit(*pools.items(), rack=BY_ZONE).findings if each.kind == kind)
    for edit in finding.edits:
        for target in (pools[name] for name in edit.services):
            for key in edit.where.split()[0].split(".")[1:]:
                target = target.setdefault(key, {})
            added = YAML(typ="safe").load("\n".join(edit.lines))
            assert not added.keys() & target.keys()
            target |= added
    after = audit(*pools.items(), rack=BY_ZONE, by_rack=kind == "may-share-zone")
    assert (after.passed, kind in found(after)) == (True, False)


@pytest.mark.parametrize(("most", "expected"), [(0, set()), (1, set()), (2, {"disruption-budget"})])
def test_a_budget_that_lets_a_drain_take_too_many(most, expected):
    budget = {"podDisruptionBudget": {"maxUnavailable": most}}
    assert found(audit(pool("all", 3, apart(HOST)), template=budget)) == expected
    zookeeper = {"replicas": 3, "template": {"pod": apart(HOST), **budget}}
    old = {"api": "v1beta2", "version": "3.9.0", "replicas": 3, "template": {"pod": apart(HOST)}}
    assert found(audit(zookeeper=zookeeper, **old)) == expected


def test_a_budget_that_the_cluster_can_bear():
    config = {
        f"{name}.replication.factor": 4 for name in ("default", "offsets.topic", "transaction.state.log")
    }
    budget = {"podDisruptionBudget": {"maxUnavailable": 2}}
    assert not found(
        audit(pool("all", 5, apart(HOST)), template=budget, config=config | {"min.insync.replicas": 2})
    )
