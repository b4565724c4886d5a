import java.io.StringReader;
import java.nio.charset.StandardCharsets;
import java.util.Objects;
import java.util.Properties;
import kafka.server.KafkaConfig;

/** Asks Kafka's own code about settings, and starts no server. */
public class KafkaValidation {
    public static void main(String[] args) throws Exception {
        if (args[0].equals("definitions")) {
            KafkaConfig.configDef().configKeys().values().forEach(key -> System.out.println(
                String.join("\t", key.name, key.type.name(), Objects.toString(key.validator, ""),
                    key.defaultValue instanceof Number ? key.defaultValue.toString() : "")));
            return;
        }
        // Properties files come on standard input, each ended by a NUL. Each gets one line of answer.
        for (String text : new String(System.in.readAllBytes(), StandardCharsets.UTF_8).split("\0")) {
            Properties properties = new Properties();
            properties.load(new StringReader(text));
            try {
                KafkaConfig.fromProps(properties, false);
                System.out.println("accepted");
            } catch (Exception refusal) {
                System.out.println("refused: " + refusal.toString().replace('\n', ' '));
            }
        }
    }
}
