about: A broker exits when its only log directory fails. With two it lives on, and loses only what was on that one.
cluster:
  # The broker notices at its next checkpoint, which is every 5 s unless this is set.
  set: {replica.high.watermark.checkpoint.interval.ms: 500}
topic: {replication_factor: 3, min_isr: 2}
steps:
  - expect: {isr: all, writes: accepted}
  - fail_disk: leader
    as: broken
  - expect: {leader: {not: broken}, isr: {without: broken}, writes: accepted}
  - start: broken
    only: one-directory
    why: It has exited, and handed nothing over.
  - expect: {leader: {not: broken}}
    seen_by: broken
    only: two-directories
    why: It still answers, and knows that it no longer leads.
  - restart: broken
    only: two-directories
    why: Only a restart brings a failed directory back.
  - expect: {isr: all, writes: accepted}
variants:
  one-directory: {cluster: {log_dirs: 1}}
  two-directories: {cluster: {log_dirs: 2}}
