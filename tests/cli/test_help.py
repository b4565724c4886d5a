import re

import pytest
from typer.testing import CliRunner

from kafkalab.cli.main import application
from tests.golden.commands import flags

GROUPS = sorted({words.rpartition(" ")[0] for words in flags()})


def help_of(words, flag="--help"):
    # A terminal of 80 columns gets 78 of text.
    return CliRunner().invoke(application(), [*words.split(), flag], terminal_width=78).stdout


@pytest.mark.parametrize("group", GROUPS)
def test_no_summary_is_cut_off(group):
    summaries = re.findall(r"^  [a-z][\w-]* {2,}.*", help_of(group), re.M)
    assert summaries
    assert [line for line in summaries if line.endswith("...")] == []


@pytest.mark.parametrize("words", flags())
def test_no_help_is_longer_than_two_screens_and_each_names_every_flag(words):
    shown = help_of(words)
    assert len(shown.splitlines()) <= 48
    if "--help-all" in shown:
        explained = re.findall(r"^  (?:-\w, )?(--[\w-]+)", help_of(words, "--help-all"), re.M)
        assert len(explained) > 20 and set(explained) <= set(re.findall(r"--[\w-]+", shown))


def test_chaos_groups_its_flags_under_headings():
    sections = re.findall(r"^(\w[\w ]*):\n((?: .*\n)+)", help_of("chaos", "--help-all"), re.M)
    under = {heading: set(re.findall(r"^  (?:-\w, )?(--[\w-]+)", rows, re.M)) for heading, rows in sections}
    assert list(under) == ["Arguments", "Options", "Your service", "The cluster", "Where it runs"]
    assert under["Options"] >= {"--all", "--compare", "--json"}
    assert under["Your service"] >= {"--topic", "--group", "--acked", "--ready-timeout", "--recover-within"}
    assert under["The cluster"] >= {"--mode", "--set", "--from"}
    assert under["Where it runs"] >= {"--runtime", "--name", "--attach", "--project-name", "--yes"}
