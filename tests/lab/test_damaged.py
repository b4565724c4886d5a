"""`down` never abandons a user's containers with faults on them."""

import pytest

from kafkalab import Lab, LabError
from kafkalab.lab import lifecycle
from kafkalab.lab.state import lab_names
from tests.fake_lab import fake_lab

DAMAGE = {"garbled": lambda file: file.write_text("{"), "deleted": lambda file: file.unlink()}


@pytest.fixture
def project(monkeypatch, tmp_path):
    live = fake_lab(monkeypatch, tmp_path, "attached")
    one, two, three = Lab(live).brokers
    one.pause()
    two.isolate()
    three.kill()
    live.runtime.states["controller-1"] = "down"  # by its owner
    return live


@pytest.mark.parametrize("keep_data", [False, True])
@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("files", [["lab.json"], ["lab.json", "kafkalab.id"]], ids=" and ".join)
def test_the_faults_are_undone(project, files, damage, keep_data):
    for name in files:
        DAMAGE[damage](project.store.folder / name)
    assert lifecycle.down(project.store, print, keep_data=keep_data) == "released"
    assert [name for name, state in project.runtime.states.items() if state != "running"] == ["controller-1"]
    assert (project.runtime.rules, lab_names()) == ([], [])


@pytest.mark.parametrize("spare", DAMAGE)
@pytest.mark.parametrize("damage", DAMAGE)
def test_with_no_record_of_the_containers_the_folder_is_kept_and_the_user_is_told(project, damage, spare):
    DAMAGE[damage](project.store.folder / "lab.json")
    DAMAGE[spare](project.store.folder / "attached.json")
    with pytest.raises(LabError, match="may still be paused, stopped or cut off") as caught:
        lifecycle.down(project.store, print)
    assert (caught.value.exit_code, lab_names()) == (3, ["fake"])


def test_an_undoing_that_fails_can_be_repeated(project):
    DAMAGE["garbled"](project.store.folder / "lab.json")
    project.runtime.failures["hold"] = LabError("the helper failed")
    with pytest.raises(LabError, match="the helper failed"):
        lifecycle.down(project.store, print)
    project.runtime.failures.clear()
    assert (lifecycle.down(project.store, print), project.runtime.rules) == ("released", [])


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("runtime", ["local", "docker"])
def test_a_lab_of_our_own_is_removed(monkeypatch, tmp_path, runtime, damage):
    live = fake_lab(monkeypatch, tmp_path, runtime)
    DAMAGE[damage](live.store.folder / "lab.json")
    assert lifecycle.down(live.store, print) == "removed"
    assert (set(live.runtime.states.values()), lab_names()) == ({"down"}, [])
