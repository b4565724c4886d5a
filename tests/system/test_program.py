import json
import os
import secrets
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from kafkalab import processes
from kafkalab.errors import LabError
from kafkalab.lab.process_group import ProcessGroup
from kafkalab.spec.masking import Mask
from kafkalab.spec.security import Security
from kafkalab.system import program as programs
from kafkalab.system.surroundings import filled
from kafkalab.waiting import wait_until

WORDS = {"bootstrap": "127.0.0.1:9092", "topic": "orders"}
# It writes its last words only after its wrapper has gone.
CHILD = """
import os, signal, time
parent = os.getppid()
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
print("ready", flush=True)
signal.sigwait([signal.SIGTERM])
while os.getppid() == parent:
    time.sleep(0.01)
print("flushed")
"""
DEAF = (
    "import signal; signal.signal(signal.SIGTERM, signal.SIG_IGN); print('ready', flush=True); signal.pause()"
)


@pytest.fixture
def token():
    token = secrets.token_hex(8)
    yield token
    processes.kill_marked(token)


@pytest.fixture
def start(tmp_path, monkeypatch, token):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "logs").mkdir()
    log = tmp_path / "logs" / "program.log"
    return lambda *command: programs.Program(command, {"KAFKALAB_TOPIC": "orders"}, log, token)


def python(script, *arguments):
    return (sys.executable, "-S", "-c", script, *arguments)


def wrapped(script, **how):
    return python(f"import subprocess; subprocess.run({python(script)!r}, **{how!r})")


def ended(program):
    wait_until("its end", lambda: "running" if program.exit_code() is None else None, 30, 0.01)
    return program


def ready(program):
    wait_until("its start", lambda: None if program.last_words() == "ready" else "silent", 30, 0.01)
    return program


def received(start, *arguments):
    echo = python("import json, sys; print(json.dumps(sys.argv[1:]))", *arguments)
    return json.loads(ended(start(*echo)).log.read_text())


def test_no_shell_reads_the_arguments(start):
    arguments = ["$HOME", "*", "two words", "", ";", "> out.txt", "`true`", "'", "주문"]
    assert received(start, *arguments) == arguments
    assert not Path("out.txt").exists()


def test_only_known_placeholders_are_filled():
    given = ["--to={bootstrap}/{topic}", '{"topic": "{topic}"}', "{}", "{0}", "{other}", "${topic}"]
    expected = ["--to=127.0.0.1:9092/orders", '{"topic": "orders"}', "{}", "{0}", "{other}", "${topic}"]
    assert [filled(word, WORDS) for word in given] == expected


def test_it_runs_in_the_users_folder_and_environment_with_nothing_on_stdin(start, monkeypatch):
    monkeypatch.setenv("THEIR_OWN", "kept")
    shown = "os.getcwd(), os.environ['THEIR_OWN'], os.environ['KAFKALAB_TOPIC'], len(sys.stdin.read())"
    program = ended(start(*python(f"import os, sys; print({shown})")))
    assert program.log.read_text() == f"{Path.cwd()} kept orders 0\n"


def test_a_crash_gives_its_code_and_its_last_line(start):
    program = ended(start(*python("print('x' * 5000, flush=True); raise ValueError('no such order')")))
    assert (program.exit_code(), program.last_words()) == (1, "ValueError: no such order")
    assert program.end() is True


def test_a_script_with_no_interpreter_line_is_explained(start):
    Path("run").write_text("echo hello\n")
    Path("run").chmod(0o755)
    with pytest.raises(LabError, match=r'(?s)cannot run "\./run".*#! line'):
        start("./run")


def test_sigterm_reaches_the_whole_group_and_a_wrappers_child_is_waited_for(start, token):
    program = ready(start(*wrapped(CHILD)))
    assert program.end() is True
    assert program.last_words() == "flushed"
    assert processes.find_marked(token) == []


@pytest.mark.parametrize(
    "command",
    [
        pytest.param(python(DEAF), id="ignores SIGTERM"),
        pytest.param(wrapped(DEAF, start_new_session=True), id="left the group"),
    ],
)
def test_what_outlasts_the_grace_is_killed(start, token, monkeypatch, command):
    monkeypatch.setattr(programs, "GRACE", 0.1)
    program = ready(start(*command))
    assert program.end() is False
    assert processes.find_marked(token) == []


def test_a_child_with_no_token_is_waited_for(start):
    program = ready(
        start(*wrapped(CHILD.replace('print("flushed")', 'time.sleep(0.3); print("flushed")'), env={}))
    )
    assert program.end() is True
    assert program.last_words() == "flushed"


@pytest.mark.parametrize("how", [{}, {"process_group": 0}], ids=["same group", "group of its own"])
def test_a_child_with_no_token_that_outlasts_the_grace_is_killed(start, monkeypatch, how):
    monkeypatch.setattr(programs, "GRACE", 0.1)
    program = ready(start(*wrapped(f"import os; print(os.getpid()); {DEAF}", env={}, **how)))
    child = psutil.Process(int(program.log.read_text().split()[0]))
    assert program.end() is False
    assert processes.ended(child, 0)


def test_where_no_environment_can_be_read_the_group_is_still_ended(start, monkeypatch):
    monkeypatch.setattr(programs, "GRACE", 0.1)
    monkeypatch.setattr(psutil.Process, "environ", lambda _: {})
    program = ready(start(*wrapped(f"import os; print(os.getpid()); {DEAF}")))
    child = psutil.Process(int(program.log.read_text().split()[0]))
    assert program.end() is False
    assert processes.ended(child, 0)


def test_a_group_that_has_taken_over_the_id_is_not_signalled(start):
    program = ended(start(*python("pass")))
    with subprocess.Popen(
        ["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
    ) as cat:
        program._group = ProcessGroup(cat.pid, time.time() - 60)
        assert program.end() is True
        assert cat.communicate(b"alive", timeout=30)[0] == b"alive"


def test_on_start_is_given_the_group_and_its_failure_ends_the_program(tmp_path, token):
    told = []

    def full(pid):
        told.append((psutil.Process(pid), os.getpgid(pid)))
        raise OSError("No space left on device")

    with pytest.raises(OSError, match="No space"):
        programs.Program(python(DEAF), {}, tmp_path / "log", token, full)
    ((process, group),) = told
    assert (process.pid, processes.ended(process, 0)) == (group, True)


def test_its_last_words_show_no_part_of_a_password(tmp_path, token):
    security = Security("SASL_PLAINTEXT", "PLAIN", "app", "correct-horse-battery")
    command = python(f"print('x' * 190 + '{security.password}')")
    program = ended(programs.Program(command, {}, tmp_path / "log", token, mask=Mask(security)))
    assert program.last_words() == "x" * 190 + "********"
