steps:
  - release: early
  - {hold: Produce, as: late}
  - {hold: Fetch, as: late}
  - release: lat
  - kill: late
  - {each: brokers, steps: [release: late]}
  - release: late
  - release: late
  - expect: {isr: all}
