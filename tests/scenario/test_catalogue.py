from pathlib import Path

import pytest

from kafkalab import paths
from kafkalab.errors import UsageError
from kafkalab.scenario.catalogue import about, bundled_scenarios, find
from kafkalab.scenario.loading import read_scenario
from kafkalab.scenario.pins import misfit_without_flags


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A small catalogue, and an empty working folder."""
    folder = tmp_path / "bundled"
    folder.mkdir()
    for name in ("leader-kill-twice.yaml", "leader-kill.yaml", "disk-wipe.yaml", "README.md"):
        (folder / name).touch()
    monkeypatch.setattr(paths, "bundled", lambda name: folder)
    monkeypatch.chdir(tmp_path)
    return folder


def test_sorted_by_name(folder):
    assert list(bundled_scenarios()) == ["disk-wipe", "leader-kill", "leader-kill-twice"]


def test_a_name_means_the_bundled_file_and_a_path_the_users(folder):
    Path("disk-wipe").touch()
    Path("disk-wipe.yaml").touch()
    assert find("disk-wipe") == folder / "disk-wipe.yaml"
    assert find("./disk-wipe") == Path("disk-wipe")
    assert find("disk-wipe.yaml") == Path("disk-wipe.yaml")


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ("leader-kil", 'unknown scenario "leader-kil"\n  did you mean "leader-kill"?'),
        ("my-own", 'unknown scenario "my-own"\n  did you mean "my-own.yaml"?'),
        ("my-own.yml", 'there is no file my-own.yml\n  did you mean "my-own.yaml"?'),
        ("disk-wipe.yaml", 'there is no file disk-wipe.yaml\n  for the bundled one, write "disk-wipe"'),
        ("nowhere/x.yaml", "there is no file nowhere/x.yaml\n  check the path"),
        ("bundled", "bundled is a folder\n  name the files in it, like bundled/*.yaml"),
    ],
)
def test_not_found(folder, asked, message):
    Path("my-own.yaml").touch()
    with pytest.raises(UsageError) as caught:
        find(asked)
    assert str(caught.value) == message


@pytest.mark.parametrize("asked", ["", "x" * 5000, "a\0b"])
def test_no_name_at_all(folder, asked):
    with pytest.raises(UsageError):
        find(asked)


@pytest.mark.parametrize(
    "head",
    [
        "about: One two.",
        "about: One two. # Note",
        "about: One\n  two.",
        "# Note\nabout: >\n  One\n\n  two.\n# More",
        "about: 'One\n  two.'",
    ],
)
def test_about_is_read_without_the_rest(tmp_path, head):
    path = tmp_path / "mine.yaml"
    path.write_text(f"{head}\nsteps: [[[not even YAML\n")
    assert about(path) == "One two."


@pytest.mark.parametrize("name", bundled_scenarios())
def test_bundled_files_are_valid_and_need_no_flags(name):
    path = find(name)
    for scenario in read_scenario(path):
        assert about(path) == " ".join(scenario.about.split()) != ""
        assert misfit_without_flags(scenario) is None
