"""Folders, pipes, kustomizations and templates: what is read, and what is said of the rest."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from kafkalab.audit.assessment import assess
from kafkalab.audit.sources.kinds import read_files
from kafkalab.cli.audit import audit
from kafkalab.errors import UsageError
from tests.audit.building import kinds, kraft, write
from tests.audit.test_properties import node
from tests.audit.test_strimzi import SOUND, kafka, pool, topic

CLUSTER, FRAGILE = "---\n".join(SOUND), topic("orders", "replicas: 1")
COMPOSE = json.dumps({"services": kraft()})


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")


def audited(*names):
    return assess(read_files(list(map(Path, names))))


def piped(text, *names):
    app = typer.Typer()
    app.command()(audit)
    return CliRunner().invoke(app, ["-", *names, "--json"], input=text)


def properties(settings):
    return "".join(f"{key}={value}\n" for key, value in settings.items())


def passed_over(result):
    (finding,) = (each for each in result.findings if each.kind == "passed-over")
    return finding.message


def test_folders_are_read_at_any_depth():
    write(Path(), {"kafka.yaml": CLUSTER, "topics/shop/eu/orders.yml": FRAGILE})
    for names in (["."], ["kafka.yaml", "topics"], [".", "topics"]):
        assert kinds(audited(*names)) == {"topic-rf-1"}


def test_a_link_to_a_folder_is_followed_once(tmp_path):
    write(tmp_path, {"work/kafka.yaml": CLUSTER, "elsewhere/orders.yaml": FRAGILE})
    Path("topics").symlink_to(tmp_path / "elsewhere")
    Path("again").symlink_to(".")
    assert kinds(audited(".")) == {"topic-rf-1"}


def test_a_broken_link_is_an_error():
    write(Path(), {"kafka.yaml": CLUSTER})
    Path("topics.yaml").symlink_to("gone.yaml")
    with pytest.raises(UsageError, match=r"cannot read topics\.yaml"):
        audited(".")


def test_each_node_may_have_a_folder():
    write(Path(), {f"k{n}/config/server.properties": properties(node(n)) for n in (1, 2, 3)})
    assert (len(audited(".").reading.brokers), audited(".").passed) == (3, True)


def test_whatever_a_folder_holds_besides_is_named():
    others = {
        "orders.txt": FRAGILE,
        ".old/t.yaml": FRAGILE,
        "secret.yaml": "kind: Secret",
        "dev/compose.yaml": COMPOSE,
    }
    write(Path(), {"kafka.yaml": CLUSTER, **others})
    result = audited(".")
    assert result.passed
    assert passed_over(result) == "No part of this audit: secret.yaml, dev/compose.yaml, orders.txt and .old."


def test_another_cluster_below_a_compose_project_is_named():
    files = {
        "compose.yaml": "include: [kafka/compose.yaml]",
        "kafka/compose.yaml": COMPOSE,
        "app/a.yaml": "a: b",
    }
    write(Path(), {**files, "k8s/kafka.yaml": CLUSTER, "old/compose.yaml": COMPOSE})
    assert passed_over(audited(".")) == "No part of this audit: k8s/kafka.yaml and old/compose.yaml."


@pytest.mark.parametrize(
    ("files", "names", "words"),
    [
        (
            {"kafka.yaml": CLUSTER, "topics/a/notes.txt": "x"},
            ["kafka.yaml", "topics"],
            "topics holds no file",
        ),
        ({"kafka.yaml": CLUSTER}, ["kafka.yaml", "topics"], "cannot read topics"),
        ({"dev/compose.yaml": COMPOSE}, ["."], "kafkalab audit dev/compose.yaml"),
    ],
)
def test_a_name_that_gives_nothing_is_an_error(files, names, words):
    write(Path(), files)
    with pytest.raises(UsageError, match=words):
        audited(*names)


def test_standard_input_joins_the_files():
    write(Path(), {"kafka.yaml": CLUSTER})
    done = piped(FRAGILE, "kafka.yaml")
    (finding,) = json.loads(done.stdout)["findings"]
    assert (done.exit_code, finding["kind"], finding["file"], finding["line"]) == (
        1,
        "topic-rf-1",
        "<stdin>",
        7,
    )


def test_every_kind_can_come_from_standard_input():
    write(Path(), {f"{n}.properties": properties(node(n)) for n in (2, 3)})
    for done in (piped(CLUSTER), piped(COMPOSE), piped(properties(node(1)), "2.properties", "3.properties")):
        assert (done.exit_code, json.loads(done.stdout)["brokers"]) == (0, 3)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "standard input is empty"),
        ("Error: no such chart", "what was piped in is no compose file"),
        ("apiVersion: v1\nkind: ConfigMap\ndata:\n  a: |\n    node.id=1\n", "none of Strimzi's resources"),
        ("extraConfig: |\n  log.dirs=/data\n", "holds Helm values"),
    ],
)
def test_standard_input_that_is_no_cluster(text, words):
    error = piped(text).exception
    assert isinstance(error, UsageError)
    assert words in str(error)


@pytest.mark.parametrize("text", [CLUSTER, COMPOSE], ids=["manifests", "compose"])
def test_a_named_pipe_is_read(text):
    out, into = os.pipe()
    with os.fdopen(into, "w") as pipe:
        pipe.write(text)
    with os.fdopen(out):
        assert audited(f"/dev/fd/{out}").passed


def test_the_last_of_ten_thousand_topics_counts():
    topics = (topic(f"t{number}", "replicas: 3") for number in range(9_999))
    write(Path(), {"all.yaml": "---\n".join([CLUSTER, *topics, FRAGILE])})
    result = audited("all.yaml")
    assert (len(result.reading.topics), [each.topics for each in result.findings]) == (10_000, [("orders",)])


def test_aliases_cannot_blow_up_a_manifest():
    aliases = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12))
    write(Path(), {"all.yaml": f"{CLUSTER}---\n{aliases}"})
    with pytest.raises(UsageError, match="use fewer aliases"):
        audited("all.yaml")


@pytest.fixture
def kubectl(tmp_path, monkeypatch):
    """Puts a program of that name, with these lines of Python, alone on the path."""

    def install(code):
        write(tmp_path, {"bin/kubectl": f"#!{sys.executable}\nimport sys\n{code}\n"})
        (tmp_path / "bin/kubectl").chmod(0o755)

    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    write(Path(), {"my app/kustomization.yaml": "resources: [kafka.yaml]", "my app/kafka.yaml": CLUSTER})
    return install


@pytest.mark.parametrize("name", [".", "my app", "my app/kustomization.yaml"])
def test_a_kustomization_is_judged_by_what_kubectl_prints(kubectl, name):
    arguments, output = ["kustomize", os.path.abspath("my app")], f"{CLUSTER}---\n{FRAGILE}"
    kubectl(f"assert sys.argv[1:] == {arguments!r}\nprint({output!r})")
    result = audited(name)
    assert kinds(result) == {"topic-rf-1", "rendered"}
    assert result.findings[0].place.file == "<kubectl kustomize 'my app'>"


def test_without_kubectl_the_pipe_is_printed(kubectl):
    with pytest.raises(
        UsageError, match=r"(?s)not installed.*kubectl kustomize 'my app' \| kafkalab audit -"
    ):
        audited("my app")


def test_a_failure_of_kubectl_does_not_quote_its_secrets(kubectl):
    kubectl("sys.exit('invalid literal source hunter2')")
    with pytest.raises(UsageError, match="failed with exit code 1") as caught:
        audited("my app")
    assert "hunter2" not in str(caught.value)


def test_a_file_is_not_read_beside_its_kustomization(kubectl):
    kubectl(f"print({CLUSTER!r})")
    with pytest.raises(UsageError, match="name only its folder"):
        audited("my app/kafka.yaml", "my app/kustomization.yaml")


def test_a_kustomizations_namespace_is_applied_or_it_is_refused():
    home, away = (f"metadata:\n  namespace: {name}" for name in ("shop", "default"))
    files = {"a.yaml": CLUSTER.replace("metadata:", home), "b.yaml": FRAGILE.replace("metadata:", away)}
    write(Path(), {**files, "kustomization.yaml": "namespace: shop\nresources: [a.yaml, b.yaml]"})
    if shutil.which("kubectl"):
        assert kinds(audited("."), "error") == {"topic-rf-1"}
    else:
        with pytest.raises(UsageError, match="kubectl is not installed"):
            audited(".")


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("server.properties.j2", "node.id={{ id }}", "is a template"),
        ("server.properties.j2", "{% for line in lines %}\n{{ line }}\n{% endfor %}", "is a template"),
        ("server.properties.template", "node.id=@ID@", "is a template"),
        ("server.properties", "node.id=1\nlog.dirs=<%= @dirs %>", "is a template"),
        ("server.properties", "node.id=1\n{% if tls %}\nssl.protocol=TLS\n{% endif %}", "is a template"),
        ("kafka.yaml", "{% for name in names %}\n" + CLUSTER, "is a template"),
        ("kafka.yaml", f"{CLUSTER}---\n" + FRAGILE.replace(": shop", ": '{{ name }}'"), "is a template"),
        ("kafka.yaml", "{{- if .Values.on }}\n" + kafka(), r"helm template CHART \| kafkalab audit -"),
        ("kafka.yaml", "apiVersion: v1\nname: {{ .Release.Name }}", r"Helm template\s+audit the running"),
        ("stack.yaml", "services:\n  k:\n    image: {{ image }}", "is a template"),
        (
            "kafka.yaml",
            "kind: Template\nobjects: [{apiVersion: kafka.strimzi.io/v1, kind: Kafka}]",
            "oc process",
        ),
    ],
)
def test_a_template_is_refused_as_one(name, text, words):
    write(Path(), {name: text})
    with pytest.raises(UsageError, match=words):
        audited(name)


def test_a_template_of_topics_beside_the_cluster_is_not_passed_over():
    write(Path(), {"kafka.yaml": CLUSTER, "topics/all.yaml.j2": FRAGILE})
    with pytest.raises(UsageError, match=r"topics/all\.yaml\.j2 is a template"):
        audited(".")


def test_a_chart_is_to_be_rendered():
    write(Path(), {"chart/Chart.yaml": "apiVersion: v2", "chart/templates/kafka.yaml": CLUSTER})
    with pytest.raises(UsageError, match=r"helm template chart \| kafkalab audit -"):
        audited("chart")


@pytest.mark.parametrize("helper", ["node.id={{ .Values.id }}", "{{/* none */}}"])
def test_a_chart_without_strimzi_is_not_to_be_rendered(helper):
    write(Path(), {"chart/Chart.yaml": "apiVersion: v2", "chart/templates/_helpers.tpl": helper})
    with pytest.raises(UsageError, match=r"chart is a Helm chart\s+audit the running cluster"):
        audited("chart")


def test_a_deep_schema_among_the_manifests_is_no_obstacle():
    schema = "kind: CustomResourceDefinition\nspec: " + "{properties: " * 40 + "}" * 40
    assert piped(f"{schema}\n---\n{CLUSTER}").exit_code == 0


def test_marks_where_nothing_is_read_make_no_template():
    alert = "kind: PrometheusRule\ntext: |\n  {{ $labels.pod }} is down\n"
    write(
        Path(),
        {"kafka.yaml": f"{alert}---\n{CLUSTER}", "bad.yaml": f"{alert}---\n{kafka()}---\n{pool('a', 'x')}"},
    )
    write(Path(), {f"{n}.properties": "# {{ ansible_managed }}\n" + properties(node(n)) for n in (1, 2, 3)})
    assert audited("kafka.yaml").passed
    assert audited("1.properties", "2.properties", "3.properties").passed
    with pytest.raises(UsageError, match="not a whole number"):
        audited("bad.yaml")


@pytest.mark.parametrize(
    ("text", "reason", "renders"),
    [
        ('# as in "{{ .Release.Name }}"\nbroker:\n  replicaCount: 3', "holds Helm values", False),
        ('fullnameOverride: "{{ .Release.Name }}"', "holds Helm values", False),
        ("fullnameOverride: a\nnodePools: []", "holds Helm values", True),
        (
            "apiVersion: platform.confluent.io/v1beta1\nkind: KRaftController",
            "Confluent for Kubernetes",
            False,
        ),
        ("apiVersion: apps/v1\nkind: StatefulSet", "none of Strimzi's resources", False),
    ],
)
def test_a_refusal_gives_the_true_reason_and_only_ways_that_work(text, reason, renders):
    write(Path(), {"prod.yaml": text})
    with pytest.raises(UsageError, match=f"(?s){reason}.*--bootstrap-server") as caught:
        audited("prod.yaml")
    assert (len(caught.value.advice), "helm template" in str(caught.value)) == (1 + renders, renders)
