about: A new broker stays empty until replicas are reassigned to it.
# Kafka never moves data by itself. To retire a broker, reassign its replicas first.
cluster: {brokers: 3}
topic: {replication_factor: 3, min_isr: 2}
steps:
  - expect: {isr: all, writes: accepted}
  - name: {old: follower}
  - add_broker: 1
    as: new
  - expect: {replicas: {without: new}}
    for: 2s
    why: It is in the cluster, and no existing partition uses it.
  - reassign: {from: old, to: new}
  - expect: {replicas: {with: new, without: old}, isr: all}
    why: The new replica caught up before the old one was dropped.
  - stop: old
  - expect: {isr: 3, writes: accepted}
