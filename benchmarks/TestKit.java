import org.apache.kafka.common.test.KafkaClusterTestKit;
import org.apache.kafka.common.test.TestKitNodes;

/** Starts 3 brokers and 3 controllers in this JVM, and exits as soon as the brokers are ready. */
public class TestKit {
    public static void main(String[] arguments) throws Exception {
        var nodes = new TestKitNodes.Builder().setNumBrokerNodes(3).setNumControllerNodes(3).build();
        var cluster = new KafkaClusterTestKit.Builder(nodes).build();
        cluster.format();
        cluster.startup();
        cluster.waitForReadyBrokers();
        Runtime.getRuntime().halt(0);
    }
}
