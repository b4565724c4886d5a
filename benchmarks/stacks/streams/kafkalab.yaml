# No output holds an input's id, so only verify can judge it. GUARANTEE is Streams' processing.guarantee.
guarantee: exactly-once
processes:
  totals:
    run:
      - sh
      - -c
      - exec java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -cp 'target/classes:target/lib/*' Totals {bootstrap} $GUARANTEE {scratch}
send:
  topic: orders
  body: "{id}"
verify: "{python} verify.py {accepted} {unknown}"
drain: 30s
