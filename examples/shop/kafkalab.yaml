# A shop: HTTP in, Kafka in the middle, SQLite at the end. Try it with:
#   kafkalab test
# To see classic mistakes fail, list some of those in shop.py in SHOP_MISTAKE.
guarantee: exactly-once
processes:
  db:
    run: "{python} db.py {port} {scratch}/shop.db"
  api:
    run: "{python} api.py {port} {db.port}"
    needs: db
  worker:
    run: "{python} worker.py {db.port}"
    instances: 2
    needs: db
send:
  post: http://127.0.0.1:{api.port}/orders
  body: '{"id": "{id}", "item": "tea"}'
stored:
  - name: orders
    get: http://127.0.0.1:{db.port}/orders
  - name: invoices
    get: http://127.0.0.1:{db.port}/invoices
drain: 5s  # nothing in this shop is retried later than that
