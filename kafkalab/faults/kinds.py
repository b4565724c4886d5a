"""The list of faults."""

from collections.abc import Mapping

from kafkalab.faults.base import Fault, LinkFault
from kafkalab.faults.cut import Cut
from kafkalab.faults.delay import Delay
from kafkalab.faults.fail_disk import FailDisk
from kafkalab.faults.heal import Heal
from kafkalab.faults.kill import Kill
from kafkalab.faults.lose_tail import LoseTail
from kafkalab.faults.mute import Mute
from kafkalab.faults.pause import Pause
from kafkalab.faults.restart import Restart
from kafkalab.faults.resume import Resume
from kafkalab.faults.start import Start
from kafkalab.faults.stop import Stop
from kafkalab.faults.throttle import Throttle
from kafkalab.faults.wipe import Wipe

# In the order in which an error lists them.
_KINDS = (
    Stop,
    Kill,
    Start,
    Restart,
    Pause,
    Resume,
    Cut,
    Delay,
    Throttle,
    Mute,
    Heal,
    Wipe,
    LoseTail,
    FailDisk,
)

FAULTS: Mapping[str, type[Fault]] = {kind.verb: kind for kind in _KINDS}
ON_LINKS = {verb: kind for verb, kind in FAULTS.items() if issubclass(kind, LinkFault)}
