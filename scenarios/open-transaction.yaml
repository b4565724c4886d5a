about: One open transaction freezes read_committed consumers, even for the records of other producers.
# The fix: keep transactions short, and set transaction.timeout.ms no higher than your consumers can wait.
producer: {transactional: true}
steps:
  - expect: {isr: all, committed_reads: advancing}
  - transaction: begin
  - write: 50
    why: These come from another producer, and belong to no transaction.
  - expect: {writes: accepted, reads: advancing, committed_reads: frozen}
    why: A read_committed consumer stops at the first record of the oldest open transaction. Others read on.
  - transaction: commit
  - expect: {committed_reads: advancing}
    why: All that waited behind the transaction appears at once.
