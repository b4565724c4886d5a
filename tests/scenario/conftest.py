import pytest

from kafkalab.scenario.loading import read_scenario


@pytest.fixture
def read(tmp_path):
    """Read a scenario from text, or from bytes as some editor saved them."""

    def read(content):
        path = tmp_path / "mine.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_scenario(path)

    return read


@pytest.fixture
def one(read):
    """The one scenario made of these blocks and these steps, which a last expectation follows."""

    def one(*steps, blocks=""):
        lines = "".join(f"  - {step}\n" for step in (*steps, "expect: {writes: accepted}"))
        [scenario] = read(f"{blocks}\nsteps:\n{lines}")
        return scenario

    return one
