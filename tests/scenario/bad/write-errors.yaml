steps:
  - expect: {writes: NOT_ENOUGH_REPLICA}
  - expect: {writes: acepted}
  - expect: {writes: GROUP_ID_NOT_FOUND}
  - expect: {reads: stalled}
