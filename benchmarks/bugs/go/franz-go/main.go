// franz-go: writes, and reads in a group.
package main

import (
	"context"
	"crypto/rand"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	topic := os.Getenv("KAFKALAB_TOPIC")
	client, err := kgo.NewClient(
		kgo.SeedBrokers(strings.Split(os.Getenv("KAFKA_BOOTSTRAP_SERVERS"), ",")...),
		kgo.DefaultProduceTopic(topic),
		kgo.ConsumeTopics(topic),
		kgo.ConsumerGroup(topic+"-readers"),
		kgo.AutoCommitInterval(time.Second),
		kgo.SessionTimeout(6*time.Second),
		kgo.HeartbeatInterval(time.Second),
		kgo.RebalanceTimeout(8*time.Second),
		kgo.FetchMaxWait(500*time.Millisecond),
		kgo.ProduceRequestTimeout(5*time.Second),
		kgo.RequestTimeoutOverhead(5*time.Second),
		kgo.MetadataMinAge(time.Second),
		kgo.MetadataMaxAge(5*time.Second),
	)
	if err != nil {
		log.Fatal(err)
	}
	go func() {
		for ctx.Err() == nil {
			record := &kgo.Record{Key: []byte(rand.Text()), Value: []byte(rand.Text())}
			client.Produce(context.Background(), record, func(_ *kgo.Record, err error) {
				if err != nil {
					log.Print("not delivered: ", err)
				}
			})
			time.Sleep(30 * time.Millisecond)
		}
	}()
	for ctx.Err() == nil {
		client.PollFetches(ctx).EachError(func(_ string, partition int32, err error) {
			log.Printf("cannot read partition %d: %v", partition, err)
		})
	}
	time.AfterFunc(5*time.Second, func() { os.Exit(0) })
	client.Flush(context.Background())
	client.Close()
}
