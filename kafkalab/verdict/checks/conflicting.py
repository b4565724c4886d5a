"""An offset is conflicting when acknowledgements, deliveries and the contents put two records at it.

A lost record takes no part: that another one took its offset is evidence of the loss, and no second anomaly.
"""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from kafkalab.verdict.flow import Column, find
from kafkalab.verdict.ledger import Ledger

STORED = "in the final read"


def conflicts(ledger: Ledger, sightings: Mapping[str, tuple[Column, Column]]) -> dict[int, dict[int, str]]:
    """`sightings` has spots and ids, by the words for how they were seen. So has the result, for each spot."""
    contents = ledger.contents
    disputed: dict[int, dict[int, str]] = defaultdict(dict)
    for how, (spot, ids) in {**sightings, STORED: (contents.spot, contents.id)}.items():
        rows = find(contents.spot, spot)
        kept = np.append(ledger.copies, np.int32(0))[find(ledger.ids, ids)] > 0
        for index in np.flatnonzero(kept & ((rows < 0) | (np.append(contents.id, 0)[rows] != ids))).tolist():
            disputed[int(spot[index])].setdefault(int(ids[index]), how)
            if rows[index] >= 0:
                disputed[int(spot[index])][int(contents.id[rows[index]])] = STORED
    return {spot: held for spot, held in sorted(disputed.items()) if len(held) > 1}
