"""Asking the user's own command whether the system's results fit its inputs."""

from collections.abc import Sequence
from itertools import count, islice

from kafkalab.system.parts import Command
from kafkalab.system.surroundings import Reply, Surroundings
from kafkalab.workload.feed import Ids

_WITHIN = 60.0
# A filter may rightly pass over some ids, so several are tried in turn.
_TRIES = 8


class Verifier:
    """The command gets two files of ids, one a line, and passes by exit code 0."""

    def __init__(self, command: Command, ids: Ids, around: Surroundings) -> None:
        self._command, self._ids, self._around = command, ids, around
        self._never_sent = count(9_000_000)

    def ask(self, accepted: Sequence[int], unknown: Sequence[int]) -> Reply:
        files = {}
        for name, numbers in (("accepted", accepted), ("unknown", unknown)):
            file = self._around.scratch / f"kafkalab-{name}.txt"
            file.write_text("".join(f"{self._ids.id(number)}\n" for number in numbers), encoding="ascii")
            files[name] = str(file)
        env = {f"KAFKALAB_{name.upper()}": path for name, path in files.items()}
        return self._around.run(self._command, self._around.words() | files, _WITHIN, env=env)

    def is_fooled(self, accepted: Sequence[int], unknown: Sequence[int]) -> bool:
        """Whether it also passes with an id that was never sent.

        In a sum, each unknown input that arrived could stand in for such an id. So there is one more for each.
        """
        return all(
            self.ask([*accepted, *islice(self._never_sent, 1 + len(unknown))], unknown).ok
            for _ in range(_TRIES)
        )
