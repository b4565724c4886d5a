steps:
  - kil: leader
    as: old
  - expect: {leader: {not: old}}
