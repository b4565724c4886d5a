"""Output into a pipe whose reader has gone, as after `| head -1`."""

import os
import sys
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from kafkalab.cli import terminal, watch


@contextmanager
def closed_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "w", encoding="utf-8") as stream, pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "stdout", stream)
        yield


@pytest.mark.parametrize("output", [lambda: terminal.say("text"), lambda: terminal.write_bytes(b"\xff")])
def test_a_write_notices_and_later_ones_go_nowhere(output):
    with closed_pipe():
        assert not terminal.reader_left()
        output()
        output()
        assert terminal.reader_left()
    assert not terminal.reader_left()


def test_watching_ends(monkeypatch):
    changes = [[], ["broker-1: running → killed"]]
    board = SimpleNamespace(update=lambda: changes.pop(0), close=lambda: None)
    monkeypatch.setattr(watch, "Board", lambda *_: board)
    monkeypatch.setattr(watch.status_view, "show", lambda *_, **__: None)
    with closed_pipe():
        watch.follow(None, internal=False)
    assert not changes
