# An outbox table, which Debezium copies to a topic. An input is accepted once its row is committed.
processes:
  db:
    run: postgres -D data -p {port} -k '' -c wal_level=logical
    setup: psql -h 127.0.0.1 -p {port} -U postgres -c "create table if not exists orders(id text primary key)"
  connect:
    run: bash worker.sh {port} {db.port} {scratch}
    needs: db
send:
  run: psql -h 127.0.0.1 -p {db.port} -U postgres -c "insert into orders values ('{id}')"
  rate: 10
stored:
  - topic: shop.public.orders
ready_timeout: 2m
