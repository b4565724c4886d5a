import random
import tracemalloc

import pytest

from kafkalab.proxy.tap.frames import LARGEST
from tests.proxy.building import CODECS, Line, batch, digests, fetch, fetched, produce, produced


def traffic(chance):
    """Requests and their answers, and the values written."""
    pairs, written = [], []
    for n in range(chance.randint(1, 5)):
        sizes = chance.choices([1, 200, 40_000], [5, 5, 1], k=chance.randint(1, 3))
        values = [chance.choice([b"\xff" * size, chance.randbytes(size)]) for size in sizes]
        records, version = batch(*values, codec=chance.choice(list(CODECS))), chance.randint(4, 12)
        if chance.random() < 0.6:
            pairs.append((produce(records, n, version=version), produced(n, n, version=version)))
            written += digests(*values)
        else:
            pairs.append((fetch(0, n, version), fetched(records, n, version=version)))
    return pairs, written


def damaged(chance, data):
    data = bytearray(data)
    for _ in range(chance.randint(0, 2)):
        at = chance.randrange(min(len(data), chance.choice([120, len(data)])))
        size = chance.choice([1, 1, 4])
        data[at : at + chance.choice([size] * 8 + [0, 2])] = chance.choice(
            [chance.randbytes(size), b"\xff" * size]
        )
    return bytes(data)


def play(chance, requests, answers):
    line = Line()
    for data, feed in ((requests, line.talk.from_client), (answers, line.talk.from_broker)):
        at = 0
        while at < len(data):
            start, at = at, at + chance.choice([1, 3, 50, 5000])
            feed(data[start:at])
    return line


def test_splitting_changes_nothing():
    for seed in range(100):
        chance = random.Random(seed)
        pairs, written = traffic(chance)
        requests, answers = map(list, zip(*pairs, strict=True))
        line = play(chance, b"".join(requests), b"".join(answers))
        assert (line.broker, line.client) == (requests, answers)
        assert [digest for event in line.events("produced") for digest in event.digests] == written


@pytest.mark.parametrize("side", ["client", "broker"])
def test_damaged_bytes_pass_unaltered(side):
    for seed in range(200):
        chance = random.Random(seed)
        requests, answers = zip(*traffic(chance)[0], strict=True)
        if side == "client":
            requests = [damaged(chance, each) for each in requests]
        else:
            answers = [damaged(chance, each) for each in answers]
        requests, answers = b"".join(requests), b"".join(answers)
        line = play(chance, requests, answers)
        getattr(line.talk, f"{side}_closed")()
        assert (b"".join(line.broker), b"".join(line.client)) == (requests, answers), seed


@pytest.mark.parametrize("feed", ["from_client", "from_broker"])
def test_an_oversized_frame_is_streamed(feed):
    line, sizes = Line(), []
    talk = line.tap.open(1, *[lambda data: sizes.append(len(data))] * 2, list, list)
    tracemalloc.start()
    try:
        getattr(talk, feed)((LARGEST + (1 << 20)).to_bytes(4))
        for _ in range(101):
            getattr(talk, feed)(bytes(1 << 20))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert sum(sizes) == 4 + LARGEST + (1 << 20)
    assert peak < 4 << 20
    assert [event.count for event in line.events("undecoded")] == [1]
