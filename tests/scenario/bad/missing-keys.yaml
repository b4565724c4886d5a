steps:
  - throttle: follower
  - lose_tail: broker-1
  - each: brokers
  - reassign: {from: leader}
  - expect: {isr: all}
