#!/usr/bin/env bash
# worker.sh PORT DB_PORT FOLDER: one Connect worker, with Debezium copying the table `orders` to shop.public.orders.
cat >"$3/worker.properties" <<END
bootstrap.servers=$KAFKA_BOOTSTRAP_SERVERS
group.id=connect
listeners=http://127.0.0.1:$1
key.converter=org.apache.kafka.connect.storage.StringConverter
value.converter=org.apache.kafka.connect.json.JsonConverter
value.converter.schemas.enable=false
offset.storage.topic=connect-offsets
config.storage.topic=connect-configs
status.storage.topic=connect-status
plugin.discovery=service_load
scheduled.rebalance.max.delay.ms=0
END
until curl -sf -o /dev/null -X PUT -H 'Content-Type: application/json' "127.0.0.1:$1/connectors/outbox/config" -d '{
  "connector.class": "io.debezium.connector.postgresql.PostgresConnector", "plugin.name": "pgoutput", "topic.prefix": "shop",
  "database.hostname": "127.0.0.1", "database.port": '"$2"', "database.user": "postgres", "database.password": "",
  "database.dbname": "postgres", "topic.creation.default.partitions": 3, "topic.creation.default.replication.factor": 3}'; do sleep 2; done &
exec java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xmx512m -cp "target/lib/*" \
  org.apache.kafka.connect.cli.ConnectDistributed "$3/worker.properties"
