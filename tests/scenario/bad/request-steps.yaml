steps:
  - {await: Produce, overlap: true}
  - refuse: Produce
  - {refuse: Produce, with: NOT_ENOUGH_REPLICAS, times: 2, for: 1s}
  - {refuse: Produce, with: DUPLICATE_SEQUENCE_NUMBER}
  - {drop_answer: Produce, times: 0}
  - {elect: preferred, optional: true}
  - {each: brokers, at: Produce, steps: [wait: 1s]}
  - expect: {isr: all}
