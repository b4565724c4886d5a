# Spring Boot on its defaults. With SPRING_PROFILES_INCLUDE=careful, both halves are safe.
guarantee: exactly-once
processes:
  db:
    run: postgres -D data -p {port} -k ''
    setup: psql -h 127.0.0.1 -p {port} -U postgres -c "create table if not exists orders(n bigserial, id text)"
  api:
    run: &java java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -cp target/classes:target/lib/* shop.App
    env: {SPRING_PROFILES_ACTIVE: api, SERVER_PORT: "{port}"}
  worker:
    run: *java
    env:
      SPRING_PROFILES_ACTIVE: sink
      SERVER_PORT: "{port}"
      SPRING_DATASOURCE_URL: jdbc:postgresql://127.0.0.1:{db.port}/postgres
    needs: db
send:
  post: http://127.0.0.1:{api.port}/orders
stored:
  - name: orders
    run: psql -h 127.0.0.1 -p {db.port} -U postgres -Atc "select id from orders"
