"""Output changes only on purpose. To accept a change, run this, and read the diff:

KAFKALAB_REWRITE_GOLDEN=1 pytest tests/golden
"""

import json
import os
from pathlib import Path

import pytest

from tests.golden.commands import COMMANDS, key_paths, printed

OUTPUT = Path(__file__).parent / "output"


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_prints_its_golden_file(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = printed(name, tmp_path)
    if name == "schema.json":  # whole, it is thousands of lines, and nobody could read its diff
        name, text = "schema-keys.txt", "".join(f"{path}\n" for path in sorted(key_paths(json.loads(text))))
    if os.environ.get("KAFKALAB_REWRITE_GOLDEN") == "1":
        (OUTPUT / name).write_text(text, encoding="utf-8")
    assert text == (OUTPUT / name).read_text(encoding="utf-8"), "KAFKALAB_REWRITE_GOLDEN=1 accepts a change"
