"""What Kafka keeps in ZooKeeper."""

import json
import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from kafkalab.cluster.wire import NoAnswer
from kafkalab.spec.ports import Address

_TIMEOUT = 5
# The library would print each failed attempt to connect.
_SILENT = logging.Logger("kazoo", logging.CRITICAL + 1)


class Znodes:
    def __init__(self, client: Any) -> None:
        self._client = client

    def text(self, path: str) -> str | None:
        """None when there is no such znode."""
        from kazoo.exceptions import NoNodeError

        try:
            return bytes(self._client.get(path)[0] or b"").decode(errors="replace")
        except NoNodeError:
            return None

    def fields(self, path: str) -> dict[str, Any]:
        """Of a znode that holds a JSON object. There are none when it is missing."""
        return dict(json.loads(self.text(path) or "{}"))

    def children(self, path: str) -> list[str]:
        from kazoo.exceptions import NoNodeError

        try:
            names: list[str] = self._client.get_children(path)
        except NoNodeError:
            return []
        return sorted(names, key=lambda name: name.zfill(20) if name.isdecimal() else name)

    def walk(self, path: str) -> Iterator[tuple[str, str]]:
        """This znode and all below it, each with its text."""
        if (text := self.text(path)) is not None:
            yield path, text
            for name in self.children(path):
                yield from self.walk(f"{path.rstrip('/')}/{name}")

    def kraft_epoch(self) -> int | None:
        """That of the KRaft controller that has taken the place of ZooKeeper mode's, if one has."""
        epoch: int = self.fields("/controller").get("kraftControllerEpoch", -1)
        return None if epoch < 0 else epoch

    def forget_migration(self) -> None:
        """Let the brokers elect a controller again. The KRaft controllers must be gone.

        KRaft has written its own epoch into each partition's znode, and a controller with a lower one can elect no
        leader (KAFKA-20488). A /migration that stayed would make the next migration skip its copy.
        """
        change = self._client.transaction()
        if (epoch := self.kraft_epoch()) is not None:
            written = self.fields("/migration").get("kraft_controller_epoch", -1)
            highest = max(epoch, written, int(self.text("/controller_epoch") or 0))
            change.set_data("/controller_epoch", str(highest + 1).encode())
            change.delete("/controller")
        if self.text("/migration") is not None:
            change.delete("/migration")
        if change.operations and (errors := [e for e in change.commit() if isinstance(e, Exception)]):
            raise NoAnswer("ZooKeeper did not end the migration", repr(errors))


@contextmanager
def znodes(servers: Iterable[Address], root: str = "") -> Iterator[Znodes]:
    """A session with any of these servers. Every path is then below `root`."""
    from kazoo.client import KazooClient
    from kazoo.exceptions import KazooException
    from kazoo.handlers.threading import KazooTimeoutError

    advice = "a majority of its servers must be up: see `kafkalab status`"
    if not (hosts := ",".join(f"{host}:{port}" for host, port in servers)):
        raise NoAnswer("no ZooKeeper server is up", advice)
    # With no limit to its tries, a request would wait for ever for a server that has died.
    client = KazooClient(hosts + root, timeout=_TIMEOUT, logger=_SILENT, connection_retry={"max_tries": 3})
    try:
        client.start(_TIMEOUT)
        yield Znodes(client)
    except (KazooException, KazooTimeoutError) as error:
        raise NoAnswer(f"ZooKeeper does not answer at {hosts}", str(error) or repr(error), advice) from None
    finally:
        client.stop()
        client.close()
