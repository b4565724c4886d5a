steps:
  - kill: leader
    as: old
    only: a
  - expect: {leader: {not: old}}
  - start: [olld, victim]
    only: a
  - stop: broker2
variants: {a: {}, b: {}}
