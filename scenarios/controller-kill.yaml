about: The active controller dies. Another takes over, and partition leaders carry on.
# Run three controllers, or three ZooKeeper servers, so that there is another.
topic: {replication_factor: 3, min_isr: 2}
steps:
  - expect: {isr: all, writes: accepted}
  - name: {head: leader}
  - kill: controller
    as: old
  - expect: {controller: {not: old}, leader: head, writes: accepted}
    why: Records never pass through the controller. It only decides who leads.
  - start: old
  - expect: {isr: all, writes: accepted}
