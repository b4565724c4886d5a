import pytest

from kafkalab.spec.options import ClusterOptions
from kafkalab.spec.timers import KRAFT_SESSION, REPLICA_LAG, ZOOKEEPER_SESSION, Deadlines, changed_timers


def spec(**options):
    return ClusterOptions(**options).spec()


def test_each_mode_changes_only_its_own_session():
    kraft, zookeeper = changed_timers(spec()), changed_timers(spec(mode="zookeeper"))
    assert (kraft[KRAFT_SESSION], kraft.get(ZOOKEEPER_SESSION)) == (("9000", "2000"), None)
    assert (zookeeper[ZOOKEEPER_SESSION], zookeeper.get(KRAFT_SESSION)) == (("18000", "3000"), None)
    assert kraft[REPLICA_LAG] == zookeeper[REPLICA_LAG] == ("30000", "3000")


def test_what_the_user_chose_is_not_listed_as_changed():
    assert changed_timers(spec(timers="kafka")) == {}
    left = changed_timers(spec(settings={REPLICA_LAG: "7000"}))
    assert changed_timers(spec()).keys() - left.keys() == {REPLICA_LAG}


@pytest.mark.parametrize(
    ("options", "session", "lag"),
    [
        ({}, 2, 3),
        ({"timers": "kafka"}, 9, 30),
        ({"mode": "zookeeper"}, 3, 3),
        ({"mode": "zookeeper", "timers": "kafka"}, 18, 30),
        ({"settings": {KRAFT_SESSION: "60000", REPLICA_LAG: "500"}}, 60, 0.5),
        ({"settings": {KRAFT_SESSION: "soon"}}, 2, 3),
    ],
)
def test_deadlines_follow_the_timers_in_force(options, session, lag):
    deadlines = Deadlines.of(spec(**options))
    assert (deadlines.session, deadlines.lag) == (session, lag)
    assert session < deadlines.failover < deadlines.within
    # A leader looks for slow followers every half of the lag limit.
    assert deadlines.within > 1.5 * lag
