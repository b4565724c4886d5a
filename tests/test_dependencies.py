import tomllib

import pytest
from packaging.requirements import Requirement

from tests.driving import ROOT


@pytest.mark.parametrize(
    ("name", "allowed", "refused"),
    [("confluent-kafka", "2.6.1", "2.6.0"), ("kafka-python", "3.0.13", "3.1.0")],
)
def test_a_client_that_is_not_known_to_work_is_not_installed(name, allowed, refused):
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["dependencies"]
    (versions,) = (each.specifier for each in map(Requirement, listed) if each.name == name)
    assert allowed in versions
    assert refused not in versions
