import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kafkalab.errors import UsageError
from kafkalab.lab.blueprints import Hosting, draw
from kafkalab.runtimes.local.configuration import node_file
from kafkalab.spec.options import ClusterOptions
from kafkalab.spec.ports import PortPicker
from kafkalab.spec.settings import property_text


def file_of(node, **options):
    """The settings in the file that the local runtime writes for a node."""
    spec = ClusterOptions(**options).spec()
    blueprint = draw("lab", spec, Hosting(), "local", PortPicker(lambda _: True))
    lines = node_file(blueprint, spec.node(node), Path("data")).splitlines()
    return dict(line.split("=", 1) for line in lines)


@pytest.mark.parametrize("node", ["broker-2", "controller-3"])
def test_replication_timers_and_set_reach_brokers_and_controllers(node):
    found = file_of(node, replication_factor=2, min_isr=2, settings={"log.retention.ms": "60000"})
    assert found["default.replication.factor"] == found["offsets.topic.replication.factor"] == "2"
    assert found["min.insync.replicas"] == found["transaction.state.log.min.isr"] == "2"
    assert found["broker.session.timeout.ms"] == "2000"
    assert found["log.retention.ms"] == "60000"


def test_set_outranks_the_fast_timers_and_the_lean_buffers():
    chosen = {"replica.lag.time.max.ms": "7000", "log.index.size.max.bytes": "4096"}
    assert chosen.items() <= file_of("broker-1", settings=chosen).items()


def test_kafkas_own_timers_are_left_unset():
    assert "broker.session.timeout.ms" not in file_of("broker-1", timers="kafka")


def test_each_mode_is_wired_in_its_own_words():
    combined = file_of("broker-2", mode="kraft-combined", racks=3)
    assert (combined["node.id"], combined["process.roles"]) == ("2", "broker,controller")
    assert re.findall(r"(\d+)@", combined["controller.quorum.voters"]) == ["1", "2", "3"]
    assert combined["broker.rack"] == "rack-b"
    old = file_of("broker-2", mode="zookeeper")
    assert old["broker.id"] == "2"
    assert old["zookeeper.connect"] == "127.0.0.1:2181,127.0.0.1:2182,127.0.0.1:2183"
    assert not {"node.id", "process.roles", "controller.quorum.voters"} & old.keys()


@pytest.mark.parametrize(("timers", "session"), [("fast", 3000), ("kafka", 18000)])
def test_zookeepers_tick_lets_the_session_through_unclamped(timers, session):
    tick = int(file_of("zookeeper-1", mode="zookeeper", timers=timers)["tickTime"])
    assert 2 * tick <= session <= 20 * tick


@pytest.mark.parametrize(
    ("key", "value", "said"),
    [
        ("log.retention.ms", "1\nlog.dirs=elsewhere", "line break"),
        ("log.retention.ms", "1\rlog.dirs=elsewhere", "line break"),
        ("log.retention.ms", "1\u2028log.dirs=elsewhere", "line break"),
        ("log.retention.ms", "1\0", "control character"),
        ("a.b\nlog.dirs", "elsewhere", "not a Kafka setting"),
        ("log.dirs ", "elsewhere", "not a Kafka setting"),
        ("log.dirs:x", "elsewhere", "not a Kafka setting"),
        ("LOG.DIRS", "elsewhere", "not a Kafka setting"),
        ("heap.opts", "-Xmx1g", "not a Kafka setting"),
        ("jmx.port", "9999", "not a Kafka setting"),
        ("log.dirs", "elsewhere", "use KAFKALAB_STATE_DIR"),
        ("listeners", "PLAINTEXT://:9092", "use --port"),
        ("node.id", "7", "use --brokers"),
    ],
)
def test_set_cannot_add_a_second_setting_or_rewire_a_node(key, value, said):
    with pytest.raises(UsageError, match=said):
        ClusterOptions(settings={key: value}).spec()


def test_a_last_backslash_does_not_swallow_the_next_line():
    assert file_of("broker-1", settings={"a.b": "x\\"})["a.b"] == r"x\u005c"


@pytest.mark.parametrize(
    ("text", "written"),
    [("a=b: #c", "a=b: #c"), ("é실", r"\u00e9\uc2e4"), ("😀", r"\ud83d\ude00"), ("a\nb", r"a\u000ab")],
)
def test_property_text(text, written):
    assert property_text(text) == written


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(st.lists(st.sampled_from(["a", "u0041", *"\\=#: \n\r\0\x7fé\u2028실😀"])).map("".join))
def test_any_text_is_one_ascii_line_that_unescapes_to_itself(text):
    written = property_text(text)
    assert re.fullmatch(r"[ -~]*", written)
    units = written.encode().decode("unicode_escape")
    assert units.encode("utf-16", "surrogatepass").decode("utf-16") == text
