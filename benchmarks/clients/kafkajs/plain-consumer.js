// A consumer that leaves all recovery to kafkajs. It runs on releases 1.4 to 2.2.
const { Kafka } = require('kafkajs')

const { KAFKA_BOOTSTRAP_SERVERS: servers, KAFKALAB_TOPIC: topic } = process.env
const consumer = new Kafka({ brokers: servers.split(',') }).consumer({ groupId: `${topic}-readers` })

async function consume() {
  await consumer.connect()
  await consumer.subscribe({ topic, fromBeginning: true })
  await consumer.run({ eachMessage: async () => {} })
}

// A service has other work, such as an HTTP port, so it lives on when its consumer has stopped.
setInterval(() => {}, 60_000)
process.on('SIGTERM', () => consumer.disconnect().finally(() => process.exit(0)))
consume()
