---
about: "cut leader, refuse Produce, cut follower, drop_answer Produce"
wait_for_service: false
steps:
- expect: {isr: all, writes: accepted}
- {cut: leader, as: cut-off, optional: true}
- {wait: 3.5s}
- {heal: cut-off}
- {refuse: Produce, with: NOT_LEADER_OR_FOLLOWER, times: 2, within: 2s, optional: true}
- {cut: follower, from: cluster, one_way: true, optional: true}
- {wait: 0.5s}
- {drop_answer: Produce, times: 3, within: 2s, optional: true}
- {wait: 1s}
---
about: "kill service at Produce, pause service, mute coordinator, stop service"
wait_for_service: false
steps:
- expect: {isr: all, writes: accepted}
- {kill: service, at: Produce, within: 5s, optional: true}
- {wait: 0.25s}
- {start: service}
- {pause: service}
- {wait: 1.5s}
- {mute: coordinator, as: muted, optional: true}
- {resume: service}
- {wait: 0.5s}
- {stop: service}
- {wait: 1s}
- {heal: muted}
- {wait: 2.5s}
---
about: "drop_answer Produce, stop follower, delay coordinator"
wait_for_service: false
steps:
- expect: {isr: all, writes: accepted}
- {drop_answer: Produce, within: 5s, optional: true}
- {stop: follower, optional: true}
- {delay: coordinator, from: cluster, by: 3.5s, optional: true}
- {wait: 0.5s}
---
about: "cut follower, kill leader and follower, hold OffsetCommit, throttle followers, pause follower"
wait_for_service: false
steps:
- expect: {isr: all, writes: accepted}
- {cut: follower, as: cut-off, optional: true}
- {wait: 3.5s}
- kill: [leader, follower]
  as: killed
  optional: true
- {heal: cut-off}
- {wait: 3.5s}
- {start: killed, optional: true}
- {hold: OffsetCommit, within: 6s, as: late, optional: true}
- {throttle: followers, to: 5kB/s, as: throttled, optional: true}
- {wait: 0.5s}
- {pause: follower, optional: true}
- {release: late, within: 2s}
- {wait: 1s}
- {heal: throttled}
- {wait: 2.5s}
---
about: "kill service at Produce, kill controller, lose_tail follower, kill service at OffsetCommit"
wait_for_service: false
steps:
- expect: {isr: all, writes: accepted}
- {kill: service, at: Produce, after: 6s, within: 5s, optional: true}
- {wait: 0.25s}
- {start: service}
- {kill: controller, as: killed, optional: true}
- {wait: 0.5s}
- {start: killed, optional: true}
- {kill: follower, as: killed-2, optional: true}
- {lose_tail: killed-2, keep: 50%, if_spare: true, optional: true}
- {kill: service, at: OffsetCommit, within: 6s, optional: true}
- {wait: 0.5s}
- {start: service}
- {wait: 5s}
---
about: "kill leader, pause leader, wipe leader, stop service, delay leader"
wait_for_service: false
steps:
- expect: {isr: all, writes: accepted}
- {kill: leader, as: killed, optional: true}
- {pause: leader, as: paused, optional: true}
- {wait: 0.5s}
- {start: killed, optional: true}
- {wait: 3s}
- {resume: paused, optional: true}
- {kill: leader, as: killed-2, optional: true}
- {wipe: killed-2, if_spare: true, optional: true}
- {wait: 0.5s}
- {stop: service}
- {wait: 1s}
- {delay: leader, from: clients, by: 0.1s, as: delayed, optional: true}
- {wait: 0.5s}
- {heal: delayed}
- {wait: 3.5s}
- {start: killed-2, optional: true}
- {wait: 0.5s}
---
about: long_kill brokers
producer: {rate: 10/s}
wait_for_service: false
steps:
- expect: {isr: all, writes: accepted}
- {kill: brokers, optional: true}
- {wait: 50s}
---
about: half_open coordinator
wait_for_service: false
steps:
- expect: {isr: all, writes: accepted}
- {half_open: coordinator, optional: true}
---
about: "stop coordinator, throttle follower"
wait_for_service: false
steps:
- expect: {isr: all, writes: accepted}
- {stop: coordinator, optional: true}
- {wait: 0.5s}
- {throttle: follower, to: 5kB/s, as: throttled, optional: true}
- {wait: 3.5s}
- {heal: throttled}
- {wait: 1.5s}
---
about: "cut leader, kill leader, wipe follower"
wait_for_service: false
steps:
- expect: {isr: all, writes: accepted}
- {cut: leader, as: cut-off, optional: true}
- {kill: leader, optional: true}
- {wait: 0.5s}
- {kill: follower, as: killed, optional: true}
- {wipe: killed, if_spare: true, optional: true}
- {wait: 3s}
- {heal: cut-off}
- {wait: 0.5s}
- {start: killed, optional: true}
- {wait: 1.5s}
