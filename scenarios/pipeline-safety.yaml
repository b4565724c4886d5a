about: Your pipeline is killed at each moment that matters, and then loses its leader and both coordinators.
# Made for your own code: kafkalab chaos pipeline-safety --input orders --output invoices -- ./invoicer
# The fix: commit an offset only after its outputs are acknowledged. For exactly-once, do both in one transaction.
needs: pipeline
steps:
  - expect: {isr: all, writes: accepted, commits: accepted}
  - kill: service
    at: Produce
    why: It dies before an output is written. What it has committed already is lost.
  - start: service
  - kill: service
    at: Produce
    after: 6s
    why: An output is slow. A commit that does not wait for it, as an automatic one does not, gets ahead.
  - start: service
  - kill: service
    at: OffsetCommit
    optional: true
    why: It dies between its outputs and their commit. Only a transaction stops them from being doubled.
  - start: service
  - kill: service
    at: EndTxn
    optional: true
    why: It dies in mid-transaction. Its successor must abort that, and do the work again.
  - start: service
  - kill: leader
    as: old-leader
  - expect: {leader: {not: old-leader}, isr: {without: old-leader}, writes: accepted}
  - start: old-leader
  - expect: {isr: all}
  - kill: coordinator
    as: old-coordinator
  - expect: {isr: {without: old-coordinator}, writes: accepted, commits: accepted}
  - start: old-coordinator
  - expect: {isr: all}
  - kill: transaction-coordinator
    as: other-coordinator
  - expect: {isr: {without: other-coordinator}, writes: accepted, transactions: accepted}
  - start: other-coordinator
  - expect: {isr: all, writes: accepted, commits: accepted}
