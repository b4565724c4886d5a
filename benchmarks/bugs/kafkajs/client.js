// kafkajs 1.4 and later: writes, and reads in a group. It leaves the consumer's recovery to kafkajs.
const { randomUUID } = require('crypto')
const { appendFileSync } = require('fs')
const { setTimeout: sleep } = require('timers/promises')
const { Kafka, logLevel } = require('kafkajs')

const { KAFKA_BOOTSTRAP_SERVERS: servers, KAFKALAB_TOPIC: topic, KAFKALAB_ACKS: acknowledged } = process.env
const kafka = new Kafka({
  brokers: servers.split(','),
  logLevel: logLevel.WARN,
  requestTimeout: 5000,
  retry: { retries: 5, maxRetryTime: 2000 },
})
const producer = kafka.producer({ metadataMaxAge: 5000 })
const consumer = kafka.consumer({
  groupId: `${topic}-readers`,
  sessionTimeout: 6000,
  rebalanceTimeout: 10000,
  heartbeatInterval: 1000,
  maxWaitTimeInMs: 500,
  metadataMaxAge: 5000,
})

async function insist(what, job) {
  for (;;) {
    try {
      return await job()
    } catch (error) {
      console.error(`cannot ${what}: ${error.message}`)
      await sleep(1000)
    }
  }
}

async function write() {
  await insist('connect', () => producer.connect())
  for (;;) {
    try {
      const value = randomUUID()
      await producer.send({ topic, acks: -1, timeout: 4000, messages: [{ key: value, value }] })
      appendFileSync(acknowledged, `${value}\n`)
    } catch (error) {
      console.error(`cannot write: ${error.message}`)
      // kafkajs keeps a connection on which requests time out.
      if (/timed out/.test(error.message)) {
        await insist('reconnect', () => producer.disconnect().then(() => producer.connect()))
      }
    }
    await sleep(30)
  }
}

async function read() {
  await insist('subscribe', async () => {
    await consumer.connect()
    await consumer.subscribe({ topic, fromBeginning: true })
  })
  await consumer.run({ eachMessage: async () => {} })
}

process.on('unhandledRejection', error => console.error(`unhandled: ${error.stack}`))
process.on('SIGTERM', () => Promise.race([consumer.disconnect(), sleep(5000)]).finally(() => process.exit(0)))
// A service has other work, such as an HTTP port, so it lives on when its clients hang.
setInterval(() => {}, 60_000)
write()
read()
