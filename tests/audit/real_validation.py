"""Kafka's own validation of settings, run from the lab's jars. It needs a JDK, and starts no server.

`python -m tests.audit.real_validation` writes the audit's table of settings anew, as a new Kafka version needs.
"""

import os
import re
import shutil
import subprocess
from pathlib import Path

import javaproperties

from kafkalab.audit.definitions import TABLE, minor
from kafkalab.runtimes.local import jars
from kafkalab.spec import versions

JAVAC = shutil.which("javac")
# A range, or a list of choices. The other validators describe themselves in prose, or list too few.
_RULE = re.compile(r"\[[-\d.]+,\.\.\.(,[-\d.]+)?\]( or -1)?|(\(case insensitive\) )?\[[A-Za-z][\w, ]*\]")
_CHECKED_TYPES = ("SHORT", "INT", "LONG", "DOUBLE", "BOOLEAN")


def _ask(version, question, text=""):
    jars.fetch(version, print, os.environ)
    command = [
        Path(JAVAC).resolve().with_name("java"),
        "-XX:TieredStopAtLevel=1",
        *("-cp", os.pathsep.join(map(str, jars.class_path(version)))),
        *(Path(__file__).with_name("KafkaValidation.java"), question),
    ]
    done = subprocess.run(command, input=text, capture_output=True, encoding="utf-8", timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def answers(version, configs):
    """For each dict of settings, `accepted`, or `refused:` and the reason."""
    return _ask(version, "validate", "".join(javaproperties.dumps(each) + "\0" for each in configs))


def rows(version):
    """Name, type, rule and default of each setting whose value can be wrong by itself."""
    found = []
    for line in _ask(version, "definitions"):
        name, kind, rule, default = line.split("\t")
        rule = rule if _RULE.fullmatch(rule) else ""
        if rule or kind in _CHECKED_TYPES:
            found.append((name, kind, rule, default))
    return found


if __name__ == "__main__":
    holders = {}
    for version in versions.KNOWN:
        for row in rows(version):
            holders.setdefault(row, []).append(minor(version))
    lines = ("\t".join([*row, " ".join(holders[row])]) + "\n" for row in sorted(holders))
    TABLE.write_text("".join(lines), encoding="ascii")
