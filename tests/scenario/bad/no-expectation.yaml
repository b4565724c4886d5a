steps:
  - kill: leader
