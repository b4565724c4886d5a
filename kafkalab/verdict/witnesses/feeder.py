"""The feeder, which knows each input of a pipeline by an id of its own, and finds it again in the outputs.

Each input is promised as many outputs as every input gave before the first fault, from one instance. Outputs that
were unlike then must be unlike now, so that a copy of one cannot stand in for another. An input that Kafka itself
stored twice may rightly give twice as many.
"""

import numpy as np

from kafkalab.history.loading import History
from kafkalab.history.service_events import Inputs
from kafkalab.history.wire_events import Committed, Produced
from kafkalab.verdict.flow import ACKNOWLEDGED, ALLOWED, OWN, Claims, Contents, Doubt, Flow
from kafkalab.verdict.witnesses.topics import Topics


def feeder_flow(history: History, topics: Topics) -> Flow | None:
    """An id stands for one input's outputs in one sink. A claim's source is the input."""
    client, traced = history.start.client, next(reversed(history.of(Inputs)), None)
    if not (client and traced and traced.inputs):
        return None
    claims, copies, doubts = [], [], []
    for sink, usual in enumerate(traced.gives):
        doers = usual.instances or 1
        due, unlike = usual.outputs // doers, -(-usual.distinct // doers)
        if unlike < due or (due > 1 and client.instances > 1 and usual.instances is None):
            doubts.append(Doubt("duplicated", "equal_outputs", due, usual.topics))
        for number, each in enumerate(traced.inputs):
            id = number * len(traced.gives) + sink
            owed = due if traced.due is None or each.offset < traced.due[each.partition] else 0
            allowed = due * max(each.copies, 1) - owed
            claims += [(id, ACKNOWLEDGED, number)] * owed + [(id, ALLOWED, number)] * allowed
            useful = min(each.outputs[sink], each.distinct[sink] + due - unlike)
            copies += [id] * (useful if useful < due else each.outputs[sink])
    ids, outcome, source = np.array(claims, np.int64).reshape(-1, 3).T
    sent = np.array([each.sent for each in traced.inputs])[source]
    # A record that goes astray on its way through the service's own topics shows in the outputs too.
    between = {each.topic for each in history.of(Produced)} & {each.topic for each in history.of(Committed)}
    sight = {client.input or "", *client.outputs, *between, *topics.tables}
    return Flow(
        "feeder",
        dict.fromkeys(("lost", "duplicated", "skipped", "repeated"), frozenset(sight)),
        Claims(ids, outcome, sent, source=source),
        Contents(np.array(copies, np.int64), np.full(len(copies), -1), np.full(len(copies), OWN, np.int8)),
        exact=True,
        doubts=doubts,
    )
