package shop;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.util.concurrent.*;
import org.apache.kafka.clients.admin.NewTopic;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.annotation.*;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.kafka.annotation.*;
import org.springframework.kafka.config.TopicBuilder;
import org.springframework.kafka.core.KafkaTemplate;
import org.springframework.kafka.listener.*;
import org.springframework.stereotype.Component;
import org.springframework.util.backoff.FixedBackOff;
import org.springframework.web.bind.annotation.*;

/** Profiles: api and sink. Add "careful" for the safe form of each. */
@SpringBootApplication
public class App {
  static String id(String json) throws Exception { return new ObjectMapper().readTree(json).get("id").asText(); }

  public static void main(String[] args) { SpringApplication.run(App.class, args); }

  @Bean @Profile({"api", "sink"}) NewTopic orders() { return TopicBuilder.name("orders").partitions(3).build(); }

  @Bean @Profile("careful") CommonErrorHandler neverGiveUp() {
    return new DefaultErrorHandler(new FixedBackOff(500, FixedBackOff.UNLIMITED_ATTEMPTS));
  }

  @RestController @Profile("api")
  static class Api {
    final KafkaTemplate<String, String> kafka;
    @Value("#{environment.matchesProfiles('careful')}") boolean careful;
    Api(KafkaTemplate<String, String> kafka) { this.kafka = kafka; }

    @PostMapping("/orders")
    String place(@RequestBody JsonNode order) throws Exception {
      var sent = kafka.send("orders", order.get("id").asText(), order.toString());
      if (careful) sent.get();
      return "ok";
    }
  }

  @Component @Profile("sink")
  static class Sink {
    final JdbcTemplate db;
    final ExecutorService pool = Executors.newFixedThreadPool(2);
    @Value("#{environment.matchesProfiles('careful')}") boolean careful;
    @Value("${shop.async:false}") boolean async;
    Sink(JdbcTemplate db) { this.db = db; }

    @KafkaListener(topics = "orders", groupId = "store")
    void store(String json) throws Exception {
      String id = id(json);
      if (careful) db.update("insert into orders(id) select ? where not exists (select 1 from orders where id = ?)", id, id);
      else if (async) pool.submit(() -> { Thread.sleep(15); return db.update("insert into orders(id) values (?)", id); });
      else db.update("insert into orders(id) values (?)", id);
    }
  }
}
