about: A commit that arrives late ends the producer's next transaction, and tears it with no error (KAFKA-17754).
# To learn whether your client is exposed: kafkalab chaos late-commit -- ./my-service
# The fix: Kafka 4, and a client with its new transaction protocol (KIP-890), such as Java 4 or franz-go.
steps:
  - expect: {isr: all, transactions: accepted}

  - transaction: begin
    only: lab
  - transaction: commit
    only: lab
  - hold: EndTxn
    as: late
    overlap: true
    only: lab
    why: The commit is stuck in the network. The producer sends it again, and is told that it succeeded.
  - transaction: begin
    only: lab
    why: The next transaction has written half of its records, to one partition.
  - release: late
    only: lab
    why: The request does not say which transaction it means, so Kafka commits the one that is open.
  - transaction: abort
    only: lab
    why: The producer writes the other half to another partition, and aborts. That undoes only this half.

  - hold: EndTxn
    as: late
    only: service
    why: Your commit or abort is stuck in the network, and your client sends it again.
  - await: Produce
    only: service
    why: The same producer has written again, so its next transaction is open.
  - release: late
    at: EndTxn
    only: service
    why: That transaction's own end is kept waiting, so it is still open when the late request arrives.

  - expect: {transactions: accepted}
variants:
  lab:
    service: false
    producer: {transactional: true}
    outcome: {torn: some, aborted_read: some}
  service:
    service: true
