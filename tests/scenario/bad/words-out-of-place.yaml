steps:
  - kill: all
  - stop: racks
  - cut: clients
  - heal: [all, leader]
  - cut: leader
    from: leader
  - expect: {isr: all}
