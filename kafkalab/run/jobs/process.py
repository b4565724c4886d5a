"""A job in a process of its own, where no other run's threads can delay what it observes.

Orders come on its standard input, and what its listener is told goes back on its standard output. When its input
closes it is interrupted. So Ctrl-C and the death of the command end it in the same way.
"""

import os
import pickle
import signal
import subprocess
import threading
from collections.abc import Iterator
from contextlib import suppress
from queue import SimpleQueue
from typing import IO, Any, Literal

from kafkalab import processes
from kafkalab.errors import KafkalabError, UsageError
from kafkalab.history import events
from kafkalab.run.context import RunContext
from kafkalab.run.jobs import job
from kafkalab.run.jobs.job import Order
from kafkalab.run.labs import LabProvider, LabRules
from kafkalab.run.runner import RunListener
from kafkalab.verdict.result import RunResult

# A listener's methods, then an order that cannot be played, the end of an order, and the end of the process.
Kind = Literal["progress", "began", "doing", "stepped", "ended", "refused", "free", "gone"]
Message = tuple[int, Kind, tuple[Any, ...]]


class JobProcess:
    """All that it says goes to the `inbox`, under its `number`."""

    def __init__(self, number: int, rules: LabRules, inbox: SimpleQueue[Message]) -> None:
        self._child = subprocess.Popen(
            processes.own_module(__name__),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, processes.JOB: str(number)},
            start_new_session=True,
        )
        threading.Thread(target=self._pass_on, args=(number, inbox), daemon=True).start()
        self.send(rules)

    def send(self, what: LabRules | Order | None) -> None:
        """None has it remove its lab, and end."""
        assert self._child.stdin
        _put(self._child.stdin, what)

    def interrupt(self) -> None:
        assert self._child.stdin
        with suppress(OSError):
            self._child.stdin.close()

    def _pass_on(self, number: int, inbox: SimpleQueue[Message]) -> None:
        assert self._child.stdout
        try:
            with self._child.stdout as said:
                for kind, arguments in _taken(said):
                    inbox.put((number, kind, arguments))
        finally:
            inbox.put((number, "gone", (self._child.wait(),)))


class _Reporter(RunListener):
    def __init__(self, pipe: IO[bytes]) -> None:
        self._pipe, self._lock = pipe, threading.Lock()

    def tell(self, kind: Kind, *arguments: object) -> None:
        with self._lock:
            _put(self._pipe, (kind, arguments))

    def progress(self, text: str) -> None:
        self.tell("progress", text)

    def began(self, start: events.Start, focus: events.Focus) -> None:
        self.tell("began", start, focus)

    def doing(self, text: str, context: RunContext | None) -> None:
        self.tell("doing", text)

    def stepped(self, step: events.StepDone) -> None:
        self.tell("stepped", step)

    def ended(self, result: RunResult) -> None:
        self.tell("ended", result)


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    # No library's print and no child may get between the messages.
    given, reporter = os.fdopen(os.dup(0), "rb"), _Reporter(os.fdopen(os.dup(1), "wb"))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    received = SimpleQueue[Any]()
    with suppress(KeyboardInterrupt):
        threading.Thread(target=_receive, args=(given, received), daemon=True).start()
        try:
            _serve(received, reporter)
        except (KafkalabError, OSError) as error:  # the reaper tries again
            reporter.progress(f"warning: the lab could not be removed: {error}")


def _serve(received: SimpleQueue[Any], reporter: _Reporter) -> None:
    labs = LabProvider(received.get() or LabRules(), None, reporter.progress)
    try:
        while order := received.get():
            try:
                job.play(order, labs, reporter, reporter.ended)
            except UsageError as error:
                reporter.tell("refused", error.message, *error.advice)
            reporter.tell("free")
    finally:
        labs.release()


def _receive(pipe: IO[bytes], received: SimpleQueue[Any]) -> None:
    for what in _taken(pipe):
        received.put(what)
        if what is None:
            return
    os.kill(os.getpid(), signal.SIGINT)
    received.put(None)  # an error in the clean-up may take the interrupt's place


def _put(pipe: IO[bytes], what: object) -> None:
    """That the other side is gone shows on the pipe that leads back."""
    with suppress(OSError):
        pipe.write(pickle.dumps(what))
        pipe.flush()


def _taken(pipe: IO[bytes]) -> Iterator[Any]:
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            yield pickle.load(pipe)
