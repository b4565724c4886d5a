import java.io.*;
import java.time.Duration;
import java.util.*;
import java.util.concurrent.*;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.serialization.*;

/** The Java client with its default settings. */
public class Client {
    static final String SERVERS = System.getenv("KAFKA_BOOTSTRAP_SERVERS"), TOPIC = System.getenv("KAFKALAB_TOPIC");
    static String group = "readers";
    static boolean safe;
    static PrintStream account = new PrintStream(OutputStream.nullOutputStream());
    static volatile boolean stopping;

    static Properties connection() {
        var settings = new Properties();
        var secured = System.getenv("KAFKALAB_CLIENT_PROPERTIES");
        if (secured != null) {
            try (var file = new FileInputStream(secured)) { settings.load(file); }
            catch (IOException error) { throw new UncheckedIOException(error); }
        }
        settings.put("bootstrap.servers", SERVERS);
        return settings;
    }

    static void produce() {
        var settings = connection();
        if (safe) settings.putAll(Map.of("acks", "all", "enable.idempotence", true));
        try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
            repeat("send", 20, () -> {
                var value = UUID.randomUUID().toString();
                producer.send(new ProducerRecord<>(TOPIC, value), (metadata, error) -> {
                    if (error == null) account.print(value + "\n");
                    else System.err.println("send of " + value + " failed: " + error);
                });
            });
        }
    }

    static void transact() {
        var settings = Map.<String, Object>of("bootstrap.servers", SERVERS, "transactional.id", TOPIC + "-writer");
        try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
            producer.initTransactions();
            while (!stopping) {
                var pair = List.of(UUID.randomUUID().toString(), UUID.randomUUID().toString());
                producer.beginTransaction();
                pair.forEach(value -> producer.send(new ProducerRecord<>(TOPIC, value)));
                producer.commitTransaction();
                pair.forEach(value -> account.print(value + "\n"));
                Thread.sleep(20);
            }
        } catch (InterruptedException error) { return; }
    }

    static void consume() {
        var settings = connection();
        settings.putAll(Map.of("group.id", group, "auto.offset.reset", "earliest"));
        try (var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
            consumer.subscribe(List.of(TOPIC));
            repeat("read", 1, () -> consumer.poll(Duration.ofMillis(500)));
        }
    }

    static void repeat(String what, int pauseMillis, Runnable step) {
        while (!stopping) {
            try { step.run(); } catch (RuntimeException error) { System.err.println(what + " failed: " + error); }
            try { if (!stopping) Thread.sleep(pauseMillis); } catch (InterruptedException error) { return; }
        }
    }

    public static void main(String[] arguments) throws IOException {
        var roles = new HashMap<String, Runnable>();
        for (var words = List.of(arguments).iterator(); words.hasNext(); ) {
            var word = words.next();
            if (word.equals("produce")) roles.put(word, Client::produce);
            else if (word.equals("consume")) roles.put(word, Client::consume);
            else if (word.equals("transact")) roles.put(word, Client::transact);
            else if (word.equals("--safe")) safe = true;
            else if (word.equals("--group") && words.hasNext()) group = words.next();
            else if (word.equals("--account") && words.hasNext()) account = new PrintStream(new FileOutputStream(words.next(), true), true);
            else { roles.clear(); break; }
        }
        if (roles.isEmpty() || SERVERS == null || TOPIC == null) {
            System.err.println("set KAFKA_BOOTSTRAP_SERVERS and KAFKALAB_TOPIC, and give: [produce] [consume] [transact] [--group NAME] [--safe] [--account FILE]");
            System.exit(2);
        }
        var threads = Executors.newCachedThreadPool();
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            stopping = true;
            threads.shutdown();
            try { threads.awaitTermination(5, TimeUnit.SECONDS); } catch (InterruptedException error) { error.printStackTrace(); }
            Runtime.getRuntime().halt(0); // After SIGTERM the JVM's own exit code is 143.
        }));
        roles.forEach((name, role) -> threads.execute(() -> repeat(name, 1000, role)));
    }
}
