"""What a lab passes on to its next start, and to a temporary lab beside it."""

from dataclasses import replace

import pytest

from kafkalab.lab import blueprints, fitting
from kafkalab.lab.blueprints import Hosting
from kafkalab.lab.state import LabState
from kafkalab.spec.options import ClusterOptions
from kafkalab.spec.ports import PortPicker

MINE = Hosting("docker", port=19092, image="mine", ui=True)
PICKER = PortPicker(lambda _: True, named=MINE.port)
STATE = LabState(
    blueprints.draw("a", ClusterOptions().spec(), MINE, "docker", PICKER), ClusterOptions(), "kept"
)


def test_a_lab_returns_on_its_named_port_unless_another_is_named():
    assert fitting.inherited(Hosting(), STATE) == MINE
    assert fitting.inherited(Hosting(port=7000), STATE) == replace(MINE, port=7000)


@pytest.mark.parametrize(
    ("asked", "given"),
    [
        (Hosting("auto"), Hosting("docker", image="mine")),
        (Hosting("docker"), Hosting("docker", image="mine")),
        (Hosting("docker", image="other"), Hosting("docker", image="other")),
        (Hosting("local"), Hosting("local")),
    ],
)
def test_a_temporary_lab_runs_the_same_image_unless_told_otherwise(asked, given):
    assert fitting.beside(asked, STATE) == given
