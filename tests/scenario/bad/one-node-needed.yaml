steps:
  - stop: followers
    as: both
  - expect: {leader: both}
    seen_by: brokers
  - write: 5
    via: [broker-1, broker-2]
  - reassign: {from: followers, to: rack-a}
