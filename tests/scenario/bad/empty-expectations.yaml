steps:
  - expect: {}
  - expect: {isr: {}}
  - expect: {leader: {}}
  - expect: {isr: {without: []}}
  - expect: {writes: }
