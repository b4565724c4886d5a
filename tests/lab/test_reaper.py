import sys
from pathlib import Path

import psutil

from kafkalab.lab.reaper import Reaper
from kafkalab.waiting import wait_until


def test_relative_paths_reach_the_reaper_as_they_were_meant(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("java").symlink_to(sys.executable)
    for name, value in {"STATE_DIR": "state", "CACHE_DIR": "cache", "JAVA": "./java"}.items():
        monkeypatch.setenv(f"KAFKALAB_{name}", value)
    before = set(psutil.Process().children())
    reaper = Reaper("none", "no-lab-has-this", "remove")
    try:
        (process,) = set(psutil.Process().children()) - before
        wait_until("its exec", lambda: None if process.environ() else "no environment yet", 30)
        environment = process.environ()
    finally:
        reaper.disarm()
    given = [environment[f"KAFKALAB_{name}"] for name in ("STATE_DIR", "CACHE_DIR", "JAVA")]
    assert given == [str(tmp_path / name) for name in ("state", "cache", "java")]
    assert not process.is_running()
