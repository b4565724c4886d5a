"""The forwarder's record of when it was itself late, so that Kafka is not blamed for what followed."""

import threading
import time
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue

FILE_NAME = "links.late"
# With fast timers a broker sends a heartbeat four times a second, and is fenced after a few missed ones.
LATE = 0.5
_TICK = 0.1


class Lateness:
    def __init__(self, folder: Path) -> None:
        self._file = folder / FILE_NAME
        self._lines: SimpleQueue[str] = SimpleQueue()
        threading.Thread(target=self._watch, args=(time.monotonic(),), daemon=True).start()

    def note(self, waited: float) -> None:
        """A wait has just ended. Another thread writes it down, so that no link waits for the disk."""
        if waited > LATE:
            self._lines.put(f"{time.time():.3f} {waited:.3f}\n")

    def _watch(self, awake: float) -> None:
        """Bytes wait unseen in the kernel. But while this thread gets no turn, nor do those that carry them."""
        while True:
            time.sleep(_TICK)
            due, awake = awake + _TICK, time.monotonic()
            self.note(awake - due)
            while not self._lines.empty():
                line = self._lines.get()
                with suppress(OSError), self._file.open("a", encoding="ascii") as file:
                    file.write(line)
                awake = time.monotonic()


def read_lateness(folder: Path, since: float) -> list[tuple[float, float]]:
    """When each wait ended, in Unix time, and how many seconds it took."""
    try:
        text = (folder / FILE_NAME).read_text(encoding="ascii", errors="replace")
    except FileNotFoundError:
        return []
    delays = []
    # A line may be half written, or cut short by a full disk.
    for line in text.split("\n")[:-1]:
        with suppress(ValueError):
            ended, waited = map(float, line.split())
            if ended >= since:
                delays.append((ended, waited))
    return delays
