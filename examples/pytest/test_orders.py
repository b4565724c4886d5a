import pytest

from kafkalab import KafkaRefusal

pytestmark = pytest.mark.kafka_lab(brokers=3, min_isr=2)


def test_two_dead_brokers_refuse_writes(kafka_lab):
    orders = kafka_lab.create_topic("orders")
    for left in (2, 1):
        orders.leader().kill()
        orders.wait_for(isr=left)

    with pytest.raises(KafkaRefusal) as refusal:
        orders.produce("order-1")
    assert refusal.value.name == "NOT_ENOUGH_REPLICAS"


def test_a_record_outlives_its_frozen_leader(kafka_lab):
    # The same cluster, with all three brokers back and the topic gone.
    orders = kafka_lab.create_topic("orders", min_isr=3)
    orders.produce("order-1")

    with orders.leader().paused() as old:
        orders.wait_for(leader_not=old)

    orders.wait_for(isr="all")
    assert orders.values() == [b"order-1"]
