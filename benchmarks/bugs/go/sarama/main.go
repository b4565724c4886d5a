// sarama 1.22 and later. The argument picks a shape:
//
//	plain       write, and read in a group
//	idempotent  the same, with an idempotent producer that gives up after sarama's usual three retries
//	ordered     the same, but write fast under one key, with one request in flight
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

	"github.com/IBM/sarama"
)

var (
	servers = strings.Split(os.Getenv("KAFKA_BOOTSTRAP_SERVERS"), ",")
	topic   = os.Getenv("KAFKALAB_TOPIC")
)

func settings() *sarama.Config {
	c := sarama.NewConfig()
	c.Version = sarama.V2_1_0_0
	c.Net.DialTimeout = 5 * time.Second
	c.Net.ReadTimeout = 10 * time.Second
	c.Net.WriteTimeout = 10 * time.Second
	c.Metadata.RefreshFrequency = 5 * time.Second
	c.Producer.RequiredAcks = sarama.WaitForAll
	c.Producer.Timeout = 5 * time.Second
	c.Consumer.Offsets.Initial = sarama.OffsetOldest
	c.Consumer.Group.Session.Timeout = 6 * time.Second
	c.Consumer.Group.Heartbeat.Interval = time.Second
	c.Consumer.Group.Rebalance.Timeout = 8 * time.Second
	return c
}

func write(ctx context.Context, shape string) {
	c, pause := settings(), 30*time.Millisecond
	var key sarama.Encoder
	switch shape {
	case "idempotent":
		c.Producer.Idempotent, c.Net.MaxOpenRequests = true, 1
	case "ordered":
		c.Producer.Retry.Max, c.Net.MaxOpenRequests = 1000, 1
		key, pause = sarama.StringEncoder("account-"+os.Getenv("KAFKALAB_INSTANCE")), 2*time.Millisecond
	default:
		c.Producer.Retry.Max = 100
	}
	producer, err := sarama.NewAsyncProducer(servers, c)
	for err != nil {
		log.Print("cannot connect: ", err)
		time.Sleep(time.Second)
		producer, err = sarama.NewAsyncProducer(servers, c)
	}
	go func() {
		for err := range producer.Errors() {
			log.Print("not delivered: ", err)
		}
	}()
	for ctx.Err() == nil {
		producer.Input() <- &sarama.ProducerMessage{Topic: topic, Key: key, Value: sarama.StringEncoder(rand.Text())}
		time.Sleep(pause)
	}
	producer.AsyncClose()
}

type handler struct{}

func (handler) Setup(sarama.ConsumerGroupSession) error   { return nil }
func (handler) Cleanup(sarama.ConsumerGroupSession) error { return nil }
func (handler) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for {
		select {
		case message, open := <-claim.Messages():
			if !open {
				return nil
			}
			session.MarkMessage(message, "")
		case <-session.Context().Done():
			return nil
		}
	}
}

func read(ctx context.Context) {
	group, err := sarama.NewConsumerGroup(servers, topic+"-readers", settings())
	for err != nil {
		log.Print("cannot connect: ", err)
		time.Sleep(time.Second)
		group, err = sarama.NewConsumerGroup(servers, topic+"-readers", settings())
	}
	defer group.Close()
	for ctx.Err() == nil {
		if err := group.Consume(ctx, []string{topic}, handler{}); err != nil {
			log.Print("cannot read: ", err)
			time.Sleep(500 * time.Millisecond)
		}
	}
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	go write(ctx, os.Args[1])
	go read(ctx)
	<-ctx.Done()
	time.Sleep(2 * time.Second) // for the last writes, and to leave the group
}
