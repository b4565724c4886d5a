import re

import pytest

from kafkalab.history.events import Fault
from kafkalab.history.verbs import VERBS, Verb
from kafkalab.report.pages import run_page
from tests.history.building import leader_kill
from tests.report.runs import judged, story


@pytest.mark.parametrize(
    ("action", "nodes", "told"),
    [
        ("fill_disk", ("broker-3",), 'broker-3 got the fault "fill disk" at 1.0 s.'),
        ("{odd}", (), 'The cluster got the fault "{odd}" at 1.0 s.'),
    ],
)
def test_an_unknown_fault_is_told_by_name_and_drawn_as_a_break(action, nodes, told):
    run = judged([*leader_kill(), Fault(1.0, action, nodes)])
    assert story(*run)[0] == told
    (mark,) = re.findall(f'<text[^>]*data-fault="{re.escape(action)}"[^>]*>', run_page(*run))
    assert 'class="break' in mark


def test_a_new_link_fault_needs_only_its_row_to_be_drawn(monkeypatch):
    monkeypatch.setitem(VERBS, "delay", Verb(breaks=True, link=("delayed",), ended_by=("heal",)))
    faults = [Fault(1.0, "delay", ("broker-3",)), Fault(1.5, "heal", ("broker-3",))]
    assert "broker-3: delayed, from 1.0 s to 1.5 s" in run_page(*judged([*leader_kill(), *faults]))
