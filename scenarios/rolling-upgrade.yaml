about: An upgrade from Kafka 3.9 to 4.3, one node at a time and under load, fails no write.
# Until the upgrade is finalized, the nodes can still go back to 3.9.
cluster: {mode: kraft, kafka: "3.9"}
topic: {replication_factor: 3, min_isr: 2}
outcome: {refused: none, unknown: none}
steps:
  - expect: {isr: all, writes: accepted}
  - upgrade: "4.3"
  - expect: {isr: all, reads: advancing}
    why: Every node runs 4.3, and the metadata is still that of 3.9.
  - upgrade: finalize
  - expect: {isr: all, writes: accepted, commits: accepted}
