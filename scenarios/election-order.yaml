about: The next leader is the first in-sync replica in assignment order. Offsets are never compared.
# To choose where leadership goes, order the replicas. Every ISR member has all committed records.
cluster: {brokers: 3}
topic: {min_isr: 2}
steps:
  - expect: {leader: broker-1, isr: all, writes: accepted}
  - kill: broker-1
  - expect: {leader: broker-2, writes: accepted}
    only: replicas-1-2-3
    why: broker-2 is next in the assignment.
  - expect: {leader: broker-3, writes: accepted}
    only: replicas-1-3-2
    why: The same brokers and the same records, and now broker-3 is next in the assignment.
  - start: broker-1
  - expect: {isr: all}
variants:
  replicas-1-2-3: {topic: {replicas: [broker-1, broker-2, broker-3]}}
  replicas-1-3-2: {topic: {replicas: [broker-1, broker-3, broker-2]}}
