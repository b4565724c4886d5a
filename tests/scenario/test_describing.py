import pytest

from kafkalab.scenario.describing import describe


@pytest.mark.parametrize(
    ("written", "line"),
    [
        ("stop: leader", "stop leader"),
        ("start: all", "start all"),
        ("cut: old", "cut old from cluster"),
        ("{throttle: old, to: 50000}", "throttle old to 50 kB/s"),
        ("{lose_tail: old, keep: 7%}", "lose tail of old, keep 7%"),
        ("name: {a: follower, b: follower}", "name follower as a, follower as b"),
        ("{elect: preferred, partition: 1}", "elect preferred leader on partition 1"),
        ("add_broker: 1", "add a broker"),
        ("reassign: {from: old, to: broker-4}", "reassign from old to broker-4"),
        ("configure: {min_isr: 1}", "configure min.insync.replicas=1"),
        ("{write: 1, via: old}", "write 1 record via old"),
        ("{each: brokers, as: b, steps: [stop: b]}", "each of brokers as b"),
        ("drop_answer: Produce", "drop the answer to Produce"),
        ("{drop_answer: Fetch, times: 3}", "drop 3 answers to Fetch"),
        ("{refuse: Fetch, with: NOT_CONTROLLER, times: 2}", "refuse Fetch with NOT_CONTROLLER 2 times"),
        ("{refuse: Fetch, with: NOT_CONTROLLER, for: 5s}", "refuse Fetch with NOT_CONTROLLER for 5 s"),
        ("{hold: EndTxn, as: late}", "hold EndTxn as late"),
        ("await: Produce", "await Produce"),
        ("{start: old, at: Produce}", "start old at Produce"),
        ("wait: 500ms", "wait 0.5 s"),
        (
            "{expect: {leader: {not: old}, isr: {without: old}, writes: accepted}, for: 3s}",
            "expect leader not old, ISR without old, writes accepted for 3 s",
        ),
        ("{expect: {leader: old}, seen_by: old, within: 1m}", "expect leader old within 60 s, seen by old"),
        ("expect: {leader: none, isr: 1, elr: none}", "expect no leader, ISR of 1, ELR empty"),
        (
            "expect: {replicas: [old, leader], lagging: old}",
            "expect replicas exactly old and leader, old lagging",
        ),
    ],
)
def test_describe(one, written, line):
    scenario = one("{kill: leader, as: old}", written, blocks="topic: {partitions: 2}")
    assert describe(scenario.steps[1]) == line
