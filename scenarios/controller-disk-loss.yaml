about: A static quorum lets a controller with an empty disk vote, and can lose committed metadata. A dynamic one waits.
# The fix: a dynamic quorum. With a static one, start a wiped controller only while the others are up and in sync.
# Two faults in Kafka 4.3 decide the order of the steps. Each ends a controller's process:
# - one that lost an election restarts as a candidate, and dies of the answer from a peer that knows no leader;
# - an empty one dies when a former leader restarts, and tells it that it has resigned.
cluster: {mode: kraft, brokers: 1, controllers: 3}
topic:
  config: {retention.ms: 3600000}
steps:
  - expect: {isr: all, writes: accepted}
  - stop: quorum-leader
    as: behind
  - expect: {controller: {not: behind}}
  - name: {ahead: quorum-leader, emptied: quorum-follower}
  - configure: {retention.ms: 7200000}
    why: Two of the three controllers have this change, so it is committed.
  - kill: [ahead, emptied]
  - kill: brokers
    only: static
    why: A running broker could not give up metadata that it has applied.
  - wipe: emptied
  - start: [emptied, behind]
  - expect: {controller: none}
    for: 8s
    only: dynamic
    why: The new disk has no vote, so the controller that is behind cannot be elected.
  - kill: emptied
    only: dynamic
  - start: ahead
    only: dynamic
  - start: all
  - expect: {settings: {retention.ms: 3600000}, writes: accepted}
    only: static
    why: The empty controller elected the one that was behind, and the change is gone.
  - expect: {settings: {retention.ms: 7200000}, writes: accepted}
    only: dynamic
variants:
  static: {cluster: {quorum: static}}
  dynamic: {cluster: {quorum: dynamic}}
