outcome: {lost: 0, duplicates: some}
steps:
  - expect: {isr: all}
