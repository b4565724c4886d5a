producer: {rate: 0, size: 1.000}
steps:
  - wait: 2
  - wait: soon
  - throttle: follower
    to: 50kb
  - kill: broker-1
  - lose_tail: broker-1
    keep: 0.2
  - write: 1,000
  - add_broker: 2
  - expect: {isr: all}
    for: 0s
