abut: Slips.
clustr:
  brokers: 3
topic:
  partitons: 2
  retention.ms: 1000
acks: 1
steps:
  - kill: leader
    ass: old
  - expect: {leeder: {not: old}}
    witin: 5s
