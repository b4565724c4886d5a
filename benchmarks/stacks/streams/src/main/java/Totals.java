import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.*;

/** Totals BOOTSTRAP GUARANTEE STATE_DIR counts the orders of each of ten customers. */
public class Totals {
  public static void main(String[] a) {
    Properties p = new Properties();
    p.put("application.id", "totals");
    p.put("bootstrap.servers", a[0]);
    p.put("processing.guarantee", a[1]);
    p.put("state.dir", a[2]);
    p.put("commit.interval.ms", "500");
    p.put("session.timeout.ms", "6000");
    p.put("default.key.serde", Serdes.StringSerde.class);
    p.put("default.value.serde", Serdes.StringSerde.class);
    StreamsBuilder b = new StreamsBuilder();
    var byCustomer = b.<String, String>stream("orders").groupBy((k, v) -> "c" + Math.floorMod(v.hashCode(), 10));
    byCustomer.count().toStream().mapValues(String::valueOf).to("invoices");
    KafkaStreams streams = new KafkaStreams(b.build(), p);
    Runtime.getRuntime().addShutdownHook(new Thread(streams::close));
    streams.start();
  }
}
