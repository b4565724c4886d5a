steps:
  - kill leader
  - kill: leader
    expect: {isr: 2}
  - as: old
  - isr: all
  - sleep: 2s
  - explode: leader
  - name: Take the leader down
    stop: leader
  - stop:
