"""Compare the model with real brokers, over seeded sequences of failures.

    python benchmarks/model.py --seed 7

A state is one partition (data, offsets or transaction log) after one prefix of a sequence.
"""

import argparse
import random
import sys
from collections import Counter

from kafkalab.lab import topics
from kafkalab.lab.blueprints import Hosting
from kafkalab.lab.injector import Injector
from kafkalab.lab.live import LiveLab
from kafkalab.model.partition import Failure, has_quorum
from kafkalab.model.uses import Use
from kafkalab.predict import studies
from kafkalab.predict.experiment import Subject, Trial, predict_and_observe
from kafkalab.spec.cluster import OFFSETS_RF, TXN_MIN_ISR, TXN_RF, ClusterSpec
from kafkalab.spec.flags import MODES
from kafkalab.spec.options import ClusterOptions

TOPICS = 4
FAILURES = 3


def options_for(mode: str, chance: random.Random) -> ClusterOptions:
    transactions = chance.randint(1, 3)
    settings = {
        OFFSETS_RF: chance.randint(1, 3),
        TXN_RF: transactions,
        TXN_MIN_ISR: chance.randint(1, transactions),
        "offsets.topic.num.partitions": 3,
    }
    return ClusterOptions(
        mode=mode, min_isr=chance.randint(1, 2), settings={k: str(v) for k, v in settings.items()}
    )


def failures_for(spec: ClusterSpec, chance: random.Random) -> list[Failure]:
    failures: list[Failure] = []
    for node in chance.sample(spec.nodes, min(FAILURES, len(spec.nodes) - 1)):
        # Without a quorum a broker's clean stop hangs for minutes.
        may_stop = has_quorum(spec, [failure.node for failure in failures])
        failures.append(Failure(node.name, "stop" if may_stop and chance.random() < 0.5 else "kill"))
    return failures


def sequence(lab: LiveLab, number: int, chance: random.Random) -> list[Trial]:
    names = [f"s{number}-t{n}" for n in range(TOPICS)]
    subjects = []
    for name in names:
        replicas = chance.sample([node.id for node in lab.spec.brokers], chance.choice([1, 2, 3, 3]))
        subjects += studies.make_topic(lab, name, replicas, chance.randint(1, 3))
    subjects += [Subject(use, names[0], f"s{number}") for use in (Use.GROUPS, Use.TRANSACTIONS, Use.FAILOVER)]
    failures = failures_for(lab.spec, chance)
    trials = [trial for state in predict_and_observe(lab, subjects, failures) for trial in state]
    wrong = [trial for trial in trials if not trial.agrees]
    print(
        f"{lab.spec.mode}: {', '.join(f'{f.how} {f.node}' for f in failures)}: {len(wrong)} of {len(trials)} disagree"
    )
    for trial in wrong:
        print(f"  {trial}")
    Injector(lab).restore()
    topics.delete(lab, names)
    return trials


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--sequences", type=int, default=7, help="for each mode")
    parser.add_argument("--modes", nargs="+", default=MODES, choices=MODES)
    asked = parser.parse_args()
    chance = random.Random(asked.seed)
    trials: list[Trial] = []
    states = 0
    for mode in asked.modes:
        with studies.temporary_lab(options_for(mode, chance), Hosting("local"), lambda _: None) as lab:
            for number in range(asked.sequences):
                found = sequence(lab, number, chance)
                trials += found
                states += sum(
                    bool(t.failures) and t.subject.use in (Use.READS, Use.GROUPS, Use.TRANSACTIONS)
                    for t in found
                )
    wrong = sum(not trial.agrees for trial in trials)
    print(f"observed: {dict(Counter(trial.observed for trial in trials))}")
    sequences = len(asked.modes) * asked.sequences
    print(
        f"seed {asked.seed}: {sequences} sequences, {states} states, {len(trials)} trials, {wrong} disagreements"
    )
    sys.exit(1 if wrong else 0)


if __name__ == "__main__":
    main()
