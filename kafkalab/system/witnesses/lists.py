"""The two files in which a program lists ids, through a run."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np

from kafkalab.system.description import Description
from kafkalab.system.ids import IdFile, Numbers
from kafkalab.system.view import ClusterView, Mark
from kafkalab.system.witnesses.follower import Follower
from kafkalab.verdict.flow import joined

File = Literal["acked", "seen"]


class Lists:
    """A program may list a password. So its own files lie with the lab, and the run's `folder` gets masked copies."""

    def __init__(
        self, described: Description, view: ClusterView, numbers: Numbers, folder: Path, cleanup: ExitStack
    ) -> None:
        self._view = view
        self._files: dict[File, IdFile] = {}
        named: dict[File, Path | None] = {"acked": described.acked, "seen": described.seen}
        for name, path in named.items():
            own = view.lab.store.folder / "ids" / f"{name}.txt"
            file = self._files[name] = IdFile(path or own, numbers, view.now, named=bool(path))
            if not path:
                own.parent.mkdir(exist_ok=True)
                own.unlink(missing_ok=True)
                cleanup.callback(self._move, own, folder / own.name)
            elif described.processes and file.size():
                self._move(path, folder / f"{name}.before.txt")
                view.note(f"{path.name} held ids from before this run: they are in {name}.before.txt now")
            file.look()
            file.growth.clear()
        self.acked, self.seen = self._files.values()

    def existing(self) -> dict[File, IdFile]:
        return {name: file for name, file in self._files.items() if file.exists}

    def look(self) -> None:
        for file in self._files.values():
            file.look()

    def reach_past(self, mark: Mark, follower: Follower) -> bool:
        """Whether the acknowledged ids do, if there are any. If they match no record, the judge will say that."""
        keys = follower.partitions()
        later = joined(follower.after(key, mark)["id"] for key in keys)
        if not self.acked.size() or np.isin(later, self.acked.ids(mark.at)).any():
            return True
        first = self.acked.ids()[:1000]
        return bool(len(first)) and not any(np.isin(first, follower.since(key)["id"]).any() for key in keys)

    def _move(self, path: Path, to: Path) -> None:
        if path.is_file():
            with path.open("rb") as source, to.open("wb") as sink:
                self._view.mask.copy(iter(partial(source.read, 1 << 20), b""), sink)
            path.unlink()
