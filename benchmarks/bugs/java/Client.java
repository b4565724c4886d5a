import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Collectors;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.PartitionInfo;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * kafka-clients 2.8 and later: writes and reads. With "plain" it subscribes. With "assign", each instance
 * takes every partition and keeps its offsets in a group of its own.
 */
public class Client {
    static final String TOPIC = System.getenv("KAFKALAB_TOPIC");
    static volatile boolean over;

    static Map<String, Object> cluster() {
        return new HashMap<>(Map.of(
            "bootstrap.servers", System.getenv("KAFKA_BOOTSTRAP_SERVERS"),
            "request.timeout.ms", 8000,
            "metadata.max.age.ms", 5000));
    }

    static void write() throws InterruptedException {
        var settings = cluster();
        settings.putAll(Map.of("acks", "all", "enable.idempotence", false, "max.block.ms", 5000));
        try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
            while (!over) {
                String value = UUID.randomUUID().toString();
                try {
                    producer.send(new ProducerRecord<>(TOPIC, value, value), (place, error) -> {
                        if (error != null) System.err.println("not delivered: " + error);
                    });
                } catch (KafkaException error) {
                    System.err.println("cannot write: " + error);
                }
                Thread.sleep(30);
            }
        }
    }

    static void takeAll(KafkaConsumer<String, String> consumer) {
        List<PartitionInfo> known = consumer.partitionsFor(TOPIC, Duration.ofSeconds(5));
        if (known == null || known.isEmpty()) return;
        Set<TopicPartition> all =
            known.stream().map(one -> new TopicPartition(TOPIC, one.partition())).collect(Collectors.toSet());
        if (!all.equals(consumer.assignment())) consumer.assign(all);
    }

    static void read(boolean assign) throws InterruptedException {
        var settings = cluster();
        settings.putAll(Map.of(
            "group.id", TOPIC + "-readers" + (assign ? "-" + System.getenv("KAFKALAB_INSTANCE") : ""),
            "auto.offset.reset", "earliest",
            "auto.commit.interval.ms", 1000,
            "session.timeout.ms", 6000,
            "heartbeat.interval.ms", 1000,
            "max.poll.interval.ms", 15000));
        try (var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
            if (!assign) consumer.subscribe(List.of(TOPIC));
            while (!over) {
                try {
                    if (assign) takeAll(consumer);
                    if (assign && consumer.assignment().isEmpty()) Thread.sleep(200);
                    else consumer.poll(Duration.ofMillis(200));
                } catch (KafkaException error) {
                    System.err.println("cannot read: " + error);
                    Thread.sleep(200);
                }
            }
        }
    }

    interface Job {
        void run() throws Exception;
    }

    /** An error that a job does not handle ends the process. */
    static Thread start(Job job) {
        Thread thread = new Thread(() -> {
            try {
                job.run();
            } catch (Exception error) {
                error.printStackTrace();
                Runtime.getRuntime().halt(1);
            }
        });
        thread.start();
        return thread;
    }

    public static void main(String[] arguments) {
        var threads = List.of(start(Client::write), start(() -> read(arguments[0].equals("assign"))));
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            over = true;
            try {
                for (Thread thread : threads) thread.join(2500);
            } catch (InterruptedException error) {
                error.printStackTrace();
            }
            Runtime.getRuntime().halt(0);
        }));
    }
}
