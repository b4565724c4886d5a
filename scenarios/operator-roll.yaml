about: On Kubernetes, Strimzi's operator restarts every node, and then the leader's machine is drained.
steps:
  - expect: {isr: all, writes: accepted}
  - roll: cluster
    why: This is what a change of the brokers' settings does.
  - expect: {isr: all, writes: accepted}
  - drain: leader
    why: This is what an upgrade of Kubernetes does. Only a disruption budget keeps two brokers from going at once.
  - expect: {isr: all, writes: accepted}
