steps:
  - name: {old: leader}
  - expect:
      leader: ! old
