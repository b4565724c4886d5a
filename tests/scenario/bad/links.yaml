steps:
  - delay: follower
  - delay: follower
    by: 2m
  - cut: leader
    from: clients
    one_way: true
  - expect: {isr: all}
