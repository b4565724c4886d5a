cluster:
  rack: {east: [broker-1], west: [broker-2, broker-3]}
steps:
  - kill: follower
    as: leader
  - name: {broker-1: follower, rack-a: leader, two words: leader}
  - name: {east: leader}
  - expect: {isr: all}
