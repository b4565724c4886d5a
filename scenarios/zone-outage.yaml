about: Each zone in turn loses its brokers and its share of the quorum, and writes go on.
# This file pins nothing, so it tests your own layout: give --racks or --rack. With neither it uses three racks.
steps:
  - expect: {isr: all, writes: accepted}
  - each: racks
    as: zone
    steps:
      - kill: zone
      - expect: {leader: {not: zone}, controller: {not: zone}, isr: {without: zone}, writes: accepted}
      - start: zone
      - expect: {isr: all, writes: accepted}
