about: A producer that pauses in a transaction is replaced, and wakes to find itself fenced.
# This protects you only if the successor has the same transactional.id. With a new one, nobody is fenced.
producer: {transactional: true}
steps:
  - expect: {isr: all, transactions: accepted}
  - transaction: begin
    why: The producer has written half of its records, and stops, as in a long garbage collection.
  - expect: {committed_reads: frozen}
  - transaction: fence
    why: The successor has the same transactional id. Kafka aborts the open transaction, and raises the epoch.
  - expect: {committed_reads: advancing}
  - transaction: commit
    gets: fenced
    why: The old producer wakes and goes on. Its epoch is outdated, and none of its records is ever read.
  - expect: {transactions: accepted, committed_reads: advancing}
