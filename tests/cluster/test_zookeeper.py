"""What is written to ZooKeeper on the way back from a migration, with a table in its place."""

import json
from types import SimpleNamespace

import pytest
from kazoo.exceptions import NoNodeError

from kafkalab.cluster.zookeeper import Znodes


class Table(dict):
    def get(self, path):
        if path not in self:
            raise NoNodeError
        return json.dumps(self[path]).encode(), None

    def transaction(self):
        operations = []
        return SimpleNamespace(
            operations=operations,
            set_data=lambda path, data: operations.append(lambda: self.update({path: int(data)})),
            delete=lambda path: operations.append(lambda: self.pop(path)),
            commit=lambda: [operation() for operation in operations],
        )


@pytest.mark.parametrize(("own", "kraft", "raised"), [(4, 21, 22), (30, 2, 31)])
def test_the_epoch_ends_above_both_and_the_znodes_go(own, kraft, raised):
    table = Table({"/controller_epoch": own, "/controller": {"kraftControllerEpoch": kraft}})
    table["/migration"] = {"kraft_controller_epoch": kraft}
    for _ in range(2):
        Znodes(table).forget_migration()
        assert table == {"/controller_epoch": raised}


def test_a_broker_that_is_still_the_controller_is_left_alone():
    own = {"/controller_epoch": 4, "/controller": {"brokerid": 1, "kraftControllerEpoch": -1}}
    table = Table({**own, "/migration": {"kraft_controller_epoch": -1}})
    Znodes(table).forget_migration()
    assert table == own
