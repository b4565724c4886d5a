"""The real command, on a machine where no cluster could start even if a refusal were missing."""

import ast
import os
import socket
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from kafkalab.cli.main import application
from tests.driving import COMMAND, ROOT, kafkalab, leftovers

UNIX_ONLY = {"fcntl", "grp", "posix", "pty", "pwd", "resource", "syslog", "termios", "tty"}
ASCII = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "PYTHONIOENCODING": ""}


@pytest.fixture(autouse=True)
def no_java_and_no_engine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("STATE_DIR", "CACHE_DIR", "JAVA"):
        monkeypatch.setenv(f"KAFKALAB_{name}", str(tmp_path / name.lower()))
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/no.sock")
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path / "docker"))
    monkeypatch.delenv("DOCKER_CONTEXT", raising=False)
    Path("file").touch()


def assert_refused(done, code, cause, fix):
    assert "Traceback" not in done.stderr
    assert (done.returncode, done.stdout) == (code, ""), done.stderr
    said, _, advice = done.stderr.partition("error: ")[2].partition("\n")
    assert cause in said
    assert fix in advice


@pytest.mark.parametrize(
    ("command", "code", "cause", "fix"),
    [
        ("up --rf 4", 2, "the replication factor is 4", "raise --brokers"),
        ("up --mode zookeeper --kafka 4.3", 2, "has no ZooKeeper mode", "use --kafka 3.9"),
        ("up --kafka 2.8", 2, 'unknown Kafka version "2.8"', "4.3.2"),
        ("up --ui", 2, "--ui works only on Docker", "use --runtime docker"),
        ("up --runtime docker", 3, "no Docker engine answers", "--runtime local"),
        ("render --set retention", 2, '--set cannot read "retention"', "log.retention.ms=60000"),
        ("render -o file/compose.yaml", 2, "cannot write file/compose.yaml", "choose another -o"),
        ("status", 2, 'no lab named "default"', "kafkalab up"),
        ("down --name ../file", 2, "cannot name a lab", "lower-case letters"),
        ("chaos leader-kil", 2, 'unknown scenario "leader-kil"', 'did you mean "leader-kill"?'),
        ("chaos leader-kill --min-isr 4", 2, "min.insync.replicas is 4", "lower --min-isr"),
        ("chaos leader-kill --out file/runs", 2, "cannot write to file/runs", "choose another --out"),
        ("chaos client-safety sh service.sh", 2, '"sh" is a program', "put -- before it"),
        ("chaos client-safety /bin/sh", 2, '"/bin/sh" is a program', "put -- before it"),
        ("chaos leader-kill -- ./absent", 2, 'cannot run "./absent"', "no shell"),
        ("chaos leader-kill --guarantee once -- true", 2, 'cannot be "once"', "exactly-once"),
        ("chaos leader-kill --guarantee exactly-once", 2, "--guarantee is about your service", "--topic"),
        ("chaos leader-kill --recover-within 5", 2, "--recover-within is about your service", "--topic"),
        ("chaos leader-kill --instances 2", 2, "--instances needs a program", "after --"),
        ("chaos leader-kill --feed {id}", 2, "--feed needs --input", "the topic to feed"),
        ("up --security-protocol TLS", 2, 'unknown security protocol "TLS"', "SASL_SSL"),
        ("chaos client-errors --no-tap", 2, "--no-tap is about your service", "--topic"),
    ],
)
def test_a_refusal_gives_its_exit_code_cause_and_fix(command, code, cause, fix):
    assert_refused(kafkalab(*command.split()), code, cause, fix)
    assert list(Path("state_dir").glob("labs/*")) == []


def test_a_named_port_in_use_is_refused_and_nothing_is_left():
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        assert_refused(kafkalab("up", "--port", port), 2, f"port {port} is in use", "leave --port out")
    assert leftovers() == []


def test_a_refused_run_leaves_no_earlier_pass_in_the_junit_file():
    Path("junit.xml").write_text('<testsuite failures="0"/>')
    assert kafkalab("chaos", "leader-kil", "--junit", "junit.xml").returncode == 2
    assert Path("junit.xml").read_text() == ""


def test_a_state_folder_that_cannot_be_written():
    done = kafkalab("up", env={"KAFKALAB_STATE_DIR": "file/state"})
    assert_refused(done, 3, "file/state", "KAFKALAB_STATE_DIR")


def test_native_windows_is_sent_to_docker_or_wsl():
    # The libraries load first, or they would look for Windows' own modules.
    script = (
        "import sys, kafkalab.cli.main, kafkalab.cli.status_view, kafkalab.lab.lifecycle\n"
        "import kafkalab.runtimes.local.runtime\n"
        "sys.platform = 'win32'\n"
        "kafkalab.cli.main.main()"
    )
    done = subprocess.run([sys.executable, "-c", script, "up"], capture_output=True, encoding="utf-8")
    assert_refused(
        done, 2, "native Windows", "--runtime docker with Docker Desktop, or run kafkalab inside WSL"
    )


def test_ctrl_c_while_the_command_still_loads_shows_no_traceback():
    Path("typer.py").write_text("raise KeyboardInterrupt")
    done = kafkalab("up", env={"PYTHONPATH": os.pathsep.join([".", str(ROOT)])})
    assert (done.returncode, done.stderr) == (130, "")


def test_no_module_imports_a_unix_only_one_as_it_loads():
    def loaded(node):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module
        elif not isinstance(node, ast.FunctionDef):
            for child in ast.iter_child_nodes(node):
                yield from loaded(child)

    imports = {
        (name, file)
        for file in (ROOT / "kafkalab").rglob("*.py")
        for name in loaded(ast.parse(file.read_bytes()))
    }
    assert "psutil" in dict(imports)
    assert [(name, file) for name, file in imports if name in UNIX_ONLY] == []


def test_an_ascii_locale_spoils_neither_an_error_nor_a_rendered_file():
    assert_refused(kafkalab("chaos", "시나리오", env=ASCII), 2, "unknown scenario", "leader-kill")
    done = kafkalab("render", env=ASCII)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.splitlines()[1:] == (ROOT / "compose/kraft.yaml").read_text("utf-8").splitlines()[1:]


def test_a_users_text_cannot_drive_the_terminal():
    done = kafkalab("render", "--mode", "\x1b[2J[red]")
    assert_refused(done, 2, r'unknown mode "\x1b[2J[red]"', "kraft")


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_a_terminal_gets_colour_unless_no_color_is_set(no_color, coloured):
    screen, terminal = os.openpty()
    with open(screen, "rb", 0) as shown, open(terminal, "wb", 0) as stderr:
        env = {**os.environ, "TERM": "xterm", "NO_COLOR": no_color}
        subprocess.run(
            [*COMMAND, "render", "--min-isr", "3", "-o", "out"], stderr=stderr, env=env, check=True
        )
        warning = shown.readline()
    assert b"warning: min.insync.replicas equals" in warning
    assert (b"\x1b[" in warning) == coloured


@pytest.mark.parametrize("command", ["render", "scenarios list"])
def test_a_closed_pipe_ends_the_output_quietly(command):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as pipe:
        done = subprocess.run([*COMMAND, *command.split()], stdout=pipe, stderr=subprocess.PIPE, timeout=120)
    assert (done.returncode, done.stderr) == (0, b"")


def commands(command, *path):
    yield path
    for name, below in getattr(command, "commands", {}).items():
        yield from commands(below, *path, name)


def test_every_commands_help_has_an_example_of_that_command():
    every = list(commands(typer.main.get_command(application())))
    assert {("up",), ("node", "kill"), ("scenarios", "schema")} <= set(every)
    helps = {
        path: " ".join(CliRunner().invoke(application(), [*path, "--help"]).stdout.split()) for path in every
    }
    assert [path for path in every if " ".join(["Example: kafkalab", *path]) not in helps[path]] == []


def test_version():
    done = kafkalab("--version")
    assert (done.returncode, done.stdout) == (0, f"kafkalab {version('kafkalab')}\n")


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("chaos leader-", ["leader-kill", "leader-pause", "leader-stop"]), ("node res", ["restart", "resume"])],
)
def test_shell_completion(typed, offered):
    env = {"_KAFKALAB_COMPLETE": "complete_bash", "COMP_WORDS": f"kafkalab {typed}", "COMP_CWORD": "2"}
    assert sorted(kafkalab(env=env).stdout.split()) == offered


@pytest.mark.parametrize("command", ["--help", "render", "scenarios list"])
def test_the_quick_commands_import_no_kafka_or_docker_client(command):
    done = kafkalab(*command.split(), env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert (done.returncode, "typer" in imported) == (0, True)
    assert imported & {"kafka", "confluent_kafka", "docker"} == set()
