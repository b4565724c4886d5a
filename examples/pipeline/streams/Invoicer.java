// The invoicer as a Kafka Streams application. It needs Maven and a JDK:
//
//   mvn -q dependency:copy-dependencies -DoutputDirectory=lib && javac -cp 'lib/*' Invoicer.java
//   kafkalab chaos pipeline-safety --input orders --output invoices --guarantee exactly-once \
//       -- java -cp '.:lib/*' Invoicer exactly_once_v2 orders invoices
//
// With at_least_once in place of exactly_once_v2, it doubles invoices when it dies.

import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Produced;

public class Invoicer {
    public static void main(String[] arguments) {
        String guarantee = arguments[0], input = arguments[1], output = arguments[2];
        Properties settings = new Properties();
        settings.put("bootstrap.servers", System.getenv("KAFKA_BOOTSTRAP_SERVERS"));
        settings.put("application.id", "invoicer-of-" + input);
        settings.put("processing.guarantee", guarantee);
        settings.put("commit.interval.ms", "500");

        StreamsBuilder builder = new StreamsBuilder();
        builder.stream(input, Consumed.with(Serdes.String(), Serdes.String()))
            .mapValues(order -> "{\"order\": " + order + ", \"vat\": 20}")
            .to(output, Produced.with(Serdes.String(), Serdes.String()));

        KafkaStreams streams = new KafkaStreams(builder.build(), settings);
        Runtime.getRuntime().addShutdownHook(new Thread(streams::close));
        streams.start();
    }
}
