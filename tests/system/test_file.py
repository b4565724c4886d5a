"""Reading system files."""

import json
import re

import jsonschema
import pytest
from ruamel.yaml import YAML

from kafkalab.errors import InputError, UsageError
from kafkalab.run.plan import Asked, plan
from kafkalab.system.description import Description
from kafkalab.system.file import described, json_schema, read_system
from kafkalab.system.parts import Process, Send, Sink, program
from tests.driving import ROOT, kafkalab

SHOP = """\
guarantee: exactly-once
processes:
  db:     {run: "sleep 9 -p {port}", setup: "true -f 'my schema.sql'"}
  api:    {run: sleep 9, env: {SERVER_PORT: "{port}", MODE: no}}
  worker: {run: [sleep, --db, "localhost:{db.port}"], instances: 2, needs: [db]}
send:
  post: http://127.0.0.1:{api.port}/orders
  body: '{"id": "{id}"}'
stored:
  - run: echo {db.port} -Atc "select id from orders where n > 0; -- |"
"""
ENDS = "send: {topic: a}\nstored: {topic: b}\n"


@pytest.fixture
def file(tmp_path):
    return tmp_path / "kafkalab.yaml"


@pytest.fixture
def read(file):
    def read(text):
        file.write_text(text)
        return read_system(file)

    return read


def test_the_parts_of_a_system(read, file):
    assert read(SHOP) == Description(
        (
            Process("db", ("sleep", "9", "-p", "{port}"), setup=("true", "-f", "my schema.sql")),
            Process("api", ("sleep", "9"), env={"SERVER_PORT": "{port}", "MODE": "no"}),
            Process("worker", ("sleep", "--db", "localhost:{db.port}"), 2, needs=("db",)),
        ),
        guarantee="exactly-once",
        send=Send(url="http://127.0.0.1:{api.port}/orders", headers={"Content-Type": "application/json"}),
        stored=(
            Sink(
                name="the sink", run=("echo", "{db.port}", "-Atc", "select id from orders where n > 0; -- |")
            ),
        ),
        file=file,
    )


def test_instances_are_counted_in_one_row_and_start_after_what_they_need(read):
    system = read(SHOP)
    assert [system.numbers(word) for word in ("api", "worker", "worker-2", "service")] == [
        [2],
        [3, 4],
        [4],
        [1, 2, 3, 4],
    ]
    assert system.levels == [("db", "api"), ("worker",)]
    assert system.recorded().called([1, 3]) == "db and worker-1"


def test_the_flags_build_the_same_process_as_a_file(read):
    assert read("processes:\n  service: {run: sleep 9, instances: 2}").processes == program(["sleep", "9"], 2)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it_reads_the_same(read, file, encoding):
    clean = read(SHOP)
    file.write_bytes(f"\n{SHOP}\n\n".replace("\n", "\r\n").encode(encoding))
    assert read_system(file) == clean


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        ("", 1, "expected a system"),
        ("services: {}", 1, "this is a compose file"),
        ("guarantee: exactly-once", 1, "describes no system"),
        ("procesess:\n  a: {run: sleep}", 1, 'did you mean "processes"'),
        ("processes:\n  a: {command: sleep, run: sleep}", 2, 'did you mean "run"'),
        ("processes:\n  a: {instances: 2}", 2, "needs run or compose"),
        ("processes:\n  a: {run: sleep, compose: b}", 2, "both run and compose"),
        ("processes:\n  a: {compose: b, instances: 2}", 2, "not for a Compose service"),
        ("processes:\n  a: {run: sleep, instances: 17}", 2, "out of range"),
        ("processes:\n  a: {run: ./absent}", 2, "no such program"),
        ("processes:\n  a: {run: A=1 sleep}", 2, "put variables under env"),
        ("processes:\n  a: {run: sleep 1 | cat}", 2, "no shell"),
        ("processes:\n  a: {run: sleep 1 >out}", 2, "no shell"),
        ("processes:\n  a:\n    run: sleep '1", 3, "never closed"),
        ("processes:\n  a: {run: []}", 2, "empty"),
        ("processes:\n  a:\n    run: [sleep, {port}]", 3, 'put quotes around it: "{port}"'),
        ("processes:\n  a:\n    run: sleep {PORT}", 3, "write {port}"),
        ("processes:\n  a:\n    run: sleep {id}", 3, "only for send"),
        ("processes:\n  db:\n    run: sleep {port}\n  a:\n    run: sleep {bd.port}", 5, "{db.port}"),
        ("processes:\n  db:\n    run: sleep\n  a:\n    run: sleep {db.port}", 5, "db is never told its port"),
        ("processes:\n  a: {run: sleep, needs: b}", 2, 'no process "b"'),
        ("processes:\n  a: {run: sleep, needs: b}\n  b: {run: sleep, needs: a}", 2, "a needs b needs a"),
        ("processes:\n  leader: {run: sleep}", 2, "already has a meaning"),
        ("processes:\n  ../a: {run: sleep}", 2, "cannot name a process"),
        ("processes:\n  a: {run: sleep, instances: 2}\n  a-2: {run: sleep}", 3, "also an instance of a"),
        ("send: {topic: a}", 1, "add stored or verify"),
        ("stored: {topic: a}", 1, "add send"),
        ("send: {topic: a}\nstored: {topic: a}", 2, "would pass for its own result"),
        ("send: {topic: a}\nstored: [{topic: b}, {topic: b}]", 2, "two sinks"),
        ("send: {topic: a}\nstored: [{name: sink 2, run: cat}, {run: cat}]", 2, "two sinks"),
        (f"processes: {{a: {{run: {'x' * 300}}}}}", 1, "no such program"),
        ("send: {post: localhost/a}\nverify: 'true'", 1, "http://"),
        ("send: {post: 'http://me:pw@localhost/a'}\nverify: 'true'", 1, "Authorization"),
        ("send: {post: 'http://localhost/', body: x}\nverify: 'true'", 1, "has no {id}"),
        ("send: {post: 'http://localhost/', headers: {A: \"a\\nb\"}}\nverify: 'true'", 1, "one line"),
        ("send: {topic: a, body_file: absent}\nverify: 'true'", 1, "cannot read"),
        ("send: {topic: a, rate: 9999}\nverify: 'true'", 1, "to 500"),
        (ENDS + "drain: 5", 3, "no unit"),
        ("processes:\n" + "".join(f"  p{n}: {{run: sleep}}\n" for n in range(17)), 2, "limit of 16"),
    ],
)
def test_a_mistake_has_its_line_and_a_fix(read, text, line, said):
    with pytest.raises(InputError) as raised:
        read(text)
    (problem,) = raised.value.problems
    assert (problem.line, said in f"{problem.message} {problem.fix}", bool(problem.fix)) == (line, True, True)


def test_every_mistake_is_told_at_once(read):
    with pytest.raises(InputError) as raised:
        read(SHOP.replace("exactly-", "exact-").replace("[db]", "[bd]").replace("api.port", "web.port"))
    assert [problem.line for problem in raised.value.problems] == [1, 5, 7]


def test_a_body_file_is_bytes(read, file):
    (file.parent / "order.avro").write_bytes(b"\0\0\0\0\1\x1e{id}\xff\r\n")
    assert (
        read("send: {topic: a, body_file: order.avro}\nverify: 'true'").send.body
        == b"\0\0\0\0\1\x1e{id}\xff\r\n"
    )


@pytest.mark.parametrize(
    ("url", "remote"),
    [
        ("http://localhost:80/", []),
        ("http://127.0.0.2/", []),
        ("HTTP://[::1]:8/", []),
        ("http://shop.example/", ["shop.example"]),
        ("http://127.0.0.1.example/", ["127.0.0.1.example"]),
        ("http://192.0.2.1/?to=localhost", ["192.0.2.1"]),
    ],
)
def test_a_url_is_remote_unless_it_is_plainly_this_machine(read, url, remote):
    assert read(f"send: {{topic: a}}\nstored: {{get: '{url}'}}").remote_hosts == remote


@pytest.mark.parametrize("command", [["chaos", "leader-kill"], ["explore"]])
def test_a_remote_url_needs_consent_before_anything_starts(read, file, command):
    read("processes: {a: {run: 'true'}}\nsend: {post: 'http://shop.invalid/'}\nverify: 'true'")
    done = kafkalab(*command, "--system", file, cwd=file.parent)
    assert (done.returncode, "shop.invalid" in done.stderr, "--yes" in done.stderr) == (2, True, True)
    assert "starting" not in done.stderr


def test_a_flag_wins_over_the_file_and_a_second_program_is_refused(read, file):
    read(SHOP)
    assert described(file, guarantee=None, topics=()).guarantee == "exactly-once"
    assert described(file, guarantee="at-least-once").guarantee == "at-least-once"
    with pytest.raises(UsageError, match="says what to run"):
        described(file, processes=program(["true"]))
    with pytest.raises(UsageError, match="--input has no use"):
        described(file, input="orders")


@pytest.mark.parametrize(
    ("system", "target", "said"),
    [
        (SHOP, "wroker", 'did you mean "worker"'),
        (SHOP, "service-2", "has no such process"),
        (ENDS, "consumers", "list yours under processes"),
        ("processes: {a: {compose: a}}", "a", "no project is attached"),
        (
            "processes: {a: {run: sleep}, b: {run: [sleep, '{network}']}}",
            "b",
            "would not reach its container",
        ),
    ],
)
def test_a_step_that_could_hit_nothing_is_refused(read, system, target, said):
    scenario = {"steps": [{"kill": target}, {"expect": {"isr": "all"}}]}
    with pytest.raises(UsageError) as raised:
        plan([("mine", scenario)], [Asked()], client=read(system))
    assert said in str(raised.value)


def test_system_safety_is_refused_without_both_ends():
    done = kafkalab("chaos", "system-safety", "--", "true")
    assert (done.returncode, "needs a system file" in done.stderr) == (2, True)


def test_validate_knows_the_processes_of_a_system(read, file):
    read(SHOP)
    (scenario := file.with_name("mine.yaml")).write_text("steps: [kill: worker-2, expect: {isr: all}]")
    assert kafkalab("scenarios", "validate", scenario, "--system", file).returncode == 0
    assert kafkalab("scenarios", "validate", scenario).returncode == 2


def test_the_schema_admits_every_system_file_of_the_project_and_no_unknown_key():
    schema = json.loads(kafkalab("scenarios", "schema", "--system").stdout)
    texts = [
        path.read_text() for top in ("examples", "benchmarks") for path in (ROOT / top).rglob("kafkalab.yaml")
    ]
    texts += re.findall(r"```yaml\n(guarantee:.*?)```", (ROOT / "docs/systems.md").read_text(), re.DOTALL)
    assert schema == json_schema()
    assert len(texts) > 6
    for text in texts:
        jsonschema.validate(YAML(typ="safe").load(text), schema)
    assert not jsonschema.Draft202012Validator(schema).is_valid({"processes": {"a": {"command": "x"}}})
