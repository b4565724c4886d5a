// kafkajs with its default settings.
const { randomUUID } = require('node:crypto')
const { appendFileSync } = require('node:fs')
const { setTimeout: sleep } = require('node:timers/promises')
const { parseArgs } = require('node:util')
const { Kafka } = require('kafkajs')

const { KAFKA_BOOTSTRAP_SERVERS: servers, KAFKALAB_TOPIC: topic } = process.env
const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: { group: { type: 'string', default: 'readers' }, safe: { type: 'boolean' }, account: { type: 'string' } },
})
const roles = [...new Set(positionals)].map(name => ({ produce, consume })[name])
if (!servers || !topic || !roles.length || roles.includes(undefined)) {
  console.error('set KAFKA_BOOTSTRAP_SERVERS and KAFKALAB_TOPIC, and give produce, consume or both')
  process.exit(2)
}
if (options.account) appendFileSync(options.account, '')

const kafka = new Kafka({ brokers: servers.split(',') })
let stopping = false
const stopped = new Promise(resolve => process.on('SIGTERM', resolve).on('SIGINT', resolve)).then(() => (stopping = true))

async function produce() {
  const producer = kafka.producer(options.safe ? { idempotent: true } : {})
  await producer.connect()
  const pending = new Set()
  while (!stopping) {
    const value = randomUUID()
    const sent = producer
      .send({ topic, messages: [{ value }], ...(options.safe && { acks: -1 }) })
      .then(
        () => options.account && appendFileSync(options.account, `${value}\n`),
        error => console.error(`send of ${value} failed: ${error}`)
      )
      .finally(() => pending.delete(sent))
    pending.add(sent)
    // With idempotence, sends that overlap can share a sequence number, and one of them is then lost.
    if (options.safe) await sent
    await sleep(20)
  }
  await Promise.all(pending)
  await producer.disconnect()
}

async function consume() {
  const consumer = kafka.consumer({ groupId: options.group })
  // kafkajs restarts a consumer by itself only after an error that it holds to be retriable.
  const crashed = new Promise(resolve => consumer.on(consumer.events.CRASH, ({ payload }) => payload.restart || resolve()))
  try {
    await consumer.connect()
    await consumer.subscribe({ topics: [topic], fromBeginning: true })
    await consumer.run({ eachMessage: async () => {} })
    await Promise.race([stopped, crashed])
  } finally {
    await consumer.disconnect()
  }
}

async function persist(role) {
  while (!stopping) {
    await role().catch(error => console.error(`${role.name} failed: ${error}`))
    await Promise.race([stopped, sleep(1000)])
  }
}

Promise.race([Promise.all(roles.map(persist)), stopped.then(() => sleep(5000))]).then(() => process.exit(0))
