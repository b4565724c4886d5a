steps:
  - kill: leader
    kill: follower
