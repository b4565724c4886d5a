about: When the transaction coordinator dies, another broker takes over its open transactions, and they stay atomic.
# This needs transaction.state.log.replication.factor=3 before the first transactional producer starts.
producer: {transactional: true}
steps:
  - expect: {isr: all, transactions: accepted}
  - transaction: begin
  - kill: transaction-coordinator
    as: old
  - transaction: commit
    why: The new coordinator finds the open transaction in __transaction_state. The producer sees no error.
  - expect: {isr: {without: old}, transactions: accepted, committed_reads: advancing}
  - start: old
  - expect: {isr: all, transactions: accepted}
