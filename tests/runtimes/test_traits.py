import re
from pathlib import Path

import pytest

import kafkalab
from kafkalab import Lab, UsageError
from kafkalab.faults.cut import Cut
from kafkalab.faults.effects import Drop, LinkRule, one_way
from kafkalab.lab import lifecycle
from kafkalab.lab.blueprints import Hosting
from kafkalab.run.labs import LabProvider, LabRules
from kafkalab.run.plan import Asked, plan
from kafkalab.runtimes.traits import TRAITS, Traits
from kafkalab.spec.targets import CLIENTS, CLUSTER, WORDS
from tests.fake_lab import fake_lab

NAME = "[\"'](?:" + "|".join(TRAITS) + ")[\"']"
COMPARISON = re.compile(rf"(?:==|!=|\bcase) {NAME}|{NAME} (?:==|!=)|\bin [(\[{{][^)\]}}]*{NAME}")


def test_only_the_runtimes_compare_a_runtimes_name():
    package = Path(kafkalab.__file__).parent
    found = [
        f"{file.relative_to(package)}: {line.strip()}"
        for file in package.rglob("*.py")
        if package / "runtimes" not in file.parents
        for line in file.read_text(encoding="utf-8").splitlines()
        # Choosing a runtime from what a flag asked for is no comparison of what runtimes can do.
        if COMPARISON.search(line) and not re.search(r"\basked(_runtime)?\b", line)
    ]
    assert found == []
    assert COMPARISON.search('if lab.blueprint.runtime != "attached":')


def test_the_disks_of_an_attached_project_are_left_alone(monkeypatch, tmp_path):
    live = fake_lab(monkeypatch, tmp_path, "attached")
    node = Lab(live).brokers[0]
    node.kill()
    for damage in (node.wipe, lambda: node.lose_tail("orders", 0.5)):
        with pytest.raises(UsageError, match="will not damage a disk"):
            damage()
    assert live.runtime.changes == []


def test_a_plan_that_a_runtime_cannot_play_is_refused_before_a_lab_starts(monkeypatch):
    monkeypatch.setitem(
        TRAITS, "local", Traits(True, False, True, refusals={Drop: ("no cuts here", "go elsewhere")})
    )
    monkeypatch.setattr(lifecycle, "start_temporary", lambda *_: pytest.fail("a lab was started"))
    scenario = {"steps": [{"cut": "leader"}, {"expect": {"isr": 2}}]}
    (play,) = plan([("mine", scenario)], [Asked(hosting=Hosting("local"))])
    labs = LabProvider(LabRules(), None, print)
    with pytest.raises(UsageError, match="no cuts here"), labs.lab_for(play, again=False):
        pass


@pytest.mark.parametrize("side", [*WORDS, CLUSTER, CLIENTS])
def test_a_plan_knows_its_effects_before_the_other_side_is_resolved(side):
    scenario = {"steps": [{"cut": "broker-1", "from": side}, {"expect": {"isr": 2}}]}
    (play,) = plan([("mine", scenario)], [Asked()])
    assert {rule.action for rule in play.effects} == {Drop()}


def test_a_cut_is_told_from_half_of_one():
    assert not one_way(Cut(from_=("two", "clients")).effects("one"))
    assert one_way([LinkRule("one", "two", Drop(), "one")])
