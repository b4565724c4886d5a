"""Jobs whose runs end in a seeded random order, all in this process."""

import random

from kafkalab.run.jobs import job


class Shuffled:
    """`most` is how many runs were under way at once."""

    def __init__(self, jobs, seed):
        self._jobs, self._chance, self._under_way, self.most = jobs, random.Random(seed), [], 0

    def begin(self, order, then):
        self._under_way.append((order, then))
        self.most = max(self.most, len(self._under_way))
        if len(self._under_way) == self._jobs:
            self.wait()

    def wait(self):
        if not self._under_way:
            return False
        order, then = self._under_way.pop(self._chance.randrange(len(self._under_way)))
        job.play(order, None, None, then)
        return True

    def close(self):
        assert not self._under_way


def shuffle(monkeypatch, seed):
    """Returns the crews that will have been made."""
    crews = []
    monkeypatch.setattr(
        "kafkalab.run.batch.SideBySide", lambda jobs, *_: crews.append(Shuffled(jobs, seed)) or crews[-1]
    )
    return crews
