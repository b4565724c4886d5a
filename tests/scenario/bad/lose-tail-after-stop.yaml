steps:
  - stop: leader
    as: old
  - lose_tail: old
    keep: 20%
  - expect: {isr: all}
