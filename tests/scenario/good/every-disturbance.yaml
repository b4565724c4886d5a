about: Every step that leaves nothing to mend.
cluster:
  security_protocol: SASL_PLAINTEXT
  set: {connections.max.reauth.ms: 5000, unclean.leader.election.enable: true}
steps:
  - half_open: brokers
  - move: leader
  - quiet: 3s
  - expire_logins: 2
  - add_partitions: 2
  - remake: topic
  - truncate: 50
  - rebalance: 1s
  - roll: cluster
    optional: true
  - drain: leader
    whole: zone
    optional: true
  - stop: service
    as: leaver
  - handover: leaver
  - expect: {isr: 3}
