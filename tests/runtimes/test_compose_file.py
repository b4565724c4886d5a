import pytest
from ruamel.yaml import YAML
from typer.testing import CliRunner

from kafkalab.cli.main import application
from kafkalab.errors import UsageError
from kafkalab.spec.flags import MODES
from tests.driving import ROOT


def rendered(*flags):
    return CliRunner().invoke(application(), ["render", *flags], catch_exceptions=False).stdout


def document(*flags):
    return YAML(typ="safe").load(rendered(*flags))


def services(*flags):
    return document(*flags)["services"]


def published(found):
    return [port.split(":") for service in found.values() for port in service["ports"]]


@pytest.mark.parametrize("mode", MODES)
def test_the_ready_made_files_are_what_render_gives(mode):
    assert (ROOT / "compose" / f"{mode}.yaml").read_text(encoding="utf-8") == rendered("--mode", mode)


@pytest.mark.parametrize(
    "text", ["no", "3.10", "010", "", "a: b # c", "*cluster", "\"q\" 'q'", "{x: [y]}", "!!int 1", "a=b"]
)
def test_a_users_text_stays_text(text):
    broker = services("--brokers", "1", "--controllers", "1", "--set", f"a.b={text}")["broker-1"]
    assert broker["environment"]["KAFKA_A_B"] == text


def test_names_and_images_stay_text_too():
    found = document(
        "--name", "010", "--image", "mine\nprivileged: true", "--rack", "no=broker-1", "--brokers", "1"
    )
    broker = found["services"]["broker-1"]
    assert broker["image"] == "mine\nprivileged: true"
    assert "privileged" not in {*found, *broker}
    assert (broker["labels"], broker["environment"]["KAFKA_BROKER_RACK"]) == ({"kafkalab.lab": "010"}, "no")


def test_compose_is_kept_from_filling_in_a_dollar():
    broker = services("--set", "a.b=${HOME} costs 5$", "--image", "$mine")["broker-1"]
    assert (broker["environment"]["KAFKA_A_B"], broker["image"]) == ("$${HOME} costs 5$$", "$$mine")


def test_a_setting_is_spelled_as_the_images_read_it():
    assert services("--set", "a.b_c-d=é\\")["broker-1"]["environment"]["KAFKA_A_B__C___D"] == r"\u00e9\u005c"


def test_settings_reach_the_controllers_and_outrank_the_labs_own():
    chosen = ["--set", "replica.lag.time.max.ms=7000", "--set", "log.index.size.max.bytes=4096"]
    found = services("--min-isr", "3", *chosen)
    for name in ("broker-3", "controller-3"):
        variables = found[name]["environment"]
        assert variables["KAFKA_MIN_INSYNC_REPLICAS"] == "3"
        assert variables["KAFKA_REPLICA_LAG_TIME_MAX_MS"] == "7000"
        assert variables["KAFKA_LOG_INDEX_SIZE_MAX_BYTES"] == "4096"


@pytest.mark.parametrize("mode", MODES)
def test_every_port_is_published_once_and_on_loopback_only(mode):
    ports = published(services("--mode", mode, "--ui"))
    assert {host for host, _, _ in ports} == {"127.0.0.1"}
    assert len({port for _, port, _ in ports}) == len(ports)


def test_another_host_is_advertised_at_the_published_port():
    broker = services("--advertise-host", "lab.example", "--port", "7000")["broker-2"]
    assert "0.0.0.0:7001:9092" in broker["ports"]
    advertised = broker["environment"]["KAFKA_ADVERTISED_LISTENERS"].split(",")
    assert {"INTERNAL://broker-2:19092", "CLIENT://lab.example:7001"} <= set(advertised)


@pytest.mark.parametrize("host", ["0.0.0.0", "a\nb", "a,B://c", "host:9092", ""])
def test_what_is_no_host_cannot_be_advertised(host):
    with pytest.raises(UsageError, match="cannot be advertised"):
        rendered("--advertise-host", host)


def test_the_ui_comes_only_when_asked_for_and_knows_the_brokers():
    assert "ui" not in services()
    ui = services("--ui", "--brokers", "2")["ui"]
    assert ui["ports"] == ["127.0.0.1:8080:8080"]
    assert ui["environment"]["KAFKA_CLUSTERS_0_BOOTSTRAPSERVERS"] == "broker-1:19092,broker-2:19092"


def test_a_controller_listener_is_never_advertised():
    pure = services()["controller-1"]["environment"]
    assert pure["KAFKA_LISTENERS"] == "CONTROLLER://:9093"
    assert "KAFKA_ADVERTISED_LISTENERS" not in pure
    combined = services("--mode", "kraft-combined")["broker-1"]["environment"]
    assert "CONTROLLER://" in combined["KAFKA_LISTENERS"]
    assert "CONTROLLER://" not in combined["KAFKA_ADVERTISED_LISTENERS"]


@pytest.mark.parametrize(("version", "level"), [("4.0", "INFO"), ("3.9", r"INFO\u002cstdout")])
def test_the_controllers_lines_are_sent_to_the_console(version, level):
    for service in services("--kafka", version).values():
        loggers = dict(part.split("=") for part in service["environment"]["KAFKA_LOG4J_LOGGERS"].split(","))
        assert loggers == {"org.apache.kafka.controller": level, "state.change.logger": level}


def test_confluents_images_keep_their_own_logging():
    assert "LOG4J" not in rendered("--mode", "zookeeper")


def test_the_version_chooses_the_image():
    assert services("--kafka", "4.1")["broker-1"]["image"] == "apache/kafka:4.1.2"
    assert services("--image", "mine:{version}-slim")["controller-1"]["image"] == "mine:4.3.2-slim"


@pytest.mark.parametrize("mode", MODES)
def test_every_volume_is_declared_and_all_that_compose_makes_is_labelled(mode):
    found = document("--mode", mode, "--name", "mine", "--ui")
    mounted = [
        mount.split(":")[0] for each in found["services"].values() for mount in each.get("volumes", [])
    ]
    assert sorted(mounted) == sorted(found["volumes"])
    made = [each for kind in ("services", "volumes", "networks") for each in found[kind].values()]
    assert [each["labels"] for each in made] == [{"kafkalab.lab": "mine"}] * len(made)
