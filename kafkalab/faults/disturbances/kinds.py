"""The list of disturbances."""

from collections.abc import Mapping

from kafkalab.faults.disturbances.add_partitions import AddPartitions
from kafkalab.faults.disturbances.base import Disturbance
from kafkalab.faults.disturbances.drain import Drain
from kafkalab.faults.disturbances.expire_logins import ExpireLogins
from kafkalab.faults.disturbances.half_open import HalfOpen
from kafkalab.faults.disturbances.move import Move
from kafkalab.faults.disturbances.quiet import Quiet
from kafkalab.faults.disturbances.rebalance import Rebalance
from kafkalab.faults.disturbances.remake import Remake
from kafkalab.faults.disturbances.roll import Roll
from kafkalab.faults.disturbances.truncate import Truncate

# In the order in which an error lists them.
_KINDS = (HalfOpen, Move, Quiet, ExpireLogins, AddPartitions, Remake, Truncate, Rebalance, Roll, Drain)

DISTURBANCES: Mapping[str, type[Disturbance]] = {kind.verb: kind for kind in _KINDS}
