import socket

import pytest

from kafkalab.errors import UsageError
from kafkalab.spec.options import ClusterOptions
from kafkalab.spec.ports import PortPicker, is_free

BROKERS = ClusterOptions().spec().brokers


def picked(*, busy=(), **options):
    picker = PortPicker(lambda port: port not in busy, **options)
    ports = picker.for_nodes(BROKERS, lambda _: ["observer", "internal", "client"]).values()
    return {purpose: [own[purpose] for own in ports] for purpose in ("client", "observer", "internal")}


def test_a_named_lab_takes_the_next_free_familiar_ports():
    assert picked()["client"] == [9092, 9093, 9094]
    assert picked(busy=[9092, 9094])["client"] == [9093, 9095, 9096]


def test_a_temporary_lab_takes_distinct_ports_below_the_outgoing_range():
    ports = {port for own in picked(familiar=False).values() for port in own}
    assert len(ports) == 9
    assert all(20000 <= port < 32768 for port in ports)


def test_named_ports_are_given_before_any_other_purpose_can_take_them():
    ports = picked(named=29092)
    assert (ports["client"], ports["observer"]) == ([29092, 29093, 29094], [29095, 29096, 29097])


def test_a_named_port_is_never_swapped():
    with pytest.raises(UsageError, match=r"(?s)port 7001 is in use.*leave --port out"):
        picked(named=7000, busy=[7001])


@pytest.mark.parametrize(("named", "wrong"), [(0, 0), (-1, -1), (65535, 65536)])
def test_a_number_that_is_no_port(named, wrong):
    with pytest.raises(UsageError, match=f"^{wrong} is not a port"):
        picked(named=named)


def test_client_ports_near_a_named_one_pass_over_those_in_use():
    assert picked(near=7000, busy=[7000, 7002], familiar=False)["client"] == [7001, 7003, 7004]


@pytest.mark.parametrize(("held", "allowed"), [("0.0.0.0", "127.0.0.1"), ("127.0.0.1", "0.0.0.0")])
def test_a_port_is_not_free_where_the_loopback_and_the_wildcard_could_share_it(monkeypatch, held, allowed):
    with socket.create_server((held, 0)) as server:
        bind = socket.socket.bind
        monkeypatch.setattr(
            socket.socket, "bind", lambda own, at: None if at[0] == allowed else bind(own, at)
        )
        assert not is_free(server.getsockname()[1])


def test_a_port_is_free_only_once_its_listener_has_gone():
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        assert not is_free(port)
    assert is_free(port)
