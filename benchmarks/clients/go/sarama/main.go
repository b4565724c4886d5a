// IBM/sarama with its default settings.
package main

import (
	"context"
	"log"
	"sync"
	"time"

	"github.com/IBM/sarama"

	app "kafkalab/clients/application"
)

func produce(ctx context.Context) error {
	config := sarama.NewConfig()
	config.Producer.Return.Successes = true // Otherwise no delivery is reported.
	if *app.Safe {
		config.Producer.RequiredAcks = sarama.WaitForAll
		config.Producer.Idempotent = true
		config.Net.MaxOpenRequests = 1  // Sarama refuses idempotence with more.
		config.Producer.Retry.Max = 600 // The default of 3 is used up in 0.3 s, before a new leader is elected.
	}
	producer, err := sarama.NewAsyncProducer(app.Servers, config)
	if err != nil {
		return err
	}
	var reports sync.WaitGroup
	reports.Go(func() {
		for message := range producer.Successes() {
			app.Report(message.Metadata.(string), nil)
		}
	})
	reports.Go(func() {
		for failure := range producer.Errors() {
			app.Report(failure.Msg.Metadata.(string), failure.Err)
		}
	})
	app.EachValue(ctx, func(value string) {
		producer.Input() <- &sarama.ProducerMessage{Topic: app.Topic, Value: sarama.StringEncoder(value), Metadata: value}
	})
	producer.AsyncClose()
	reports.Wait()
	return nil
}

type handler struct{}

func (handler) Setup(sarama.ConsumerGroupSession) error   { return nil }
func (handler) Cleanup(sarama.ConsumerGroupSession) error { return nil }
func (handler) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for message := range claim.Messages() {
		session.MarkMessage(message, "")
	}
	return nil
}

func consume(ctx context.Context) error {
	config := sarama.NewConfig()
	config.Consumer.Offsets.Initial = sarama.OffsetOldest
	group, err := sarama.NewConsumerGroup(app.Servers, *app.Group, config)
	if err != nil {
		return err
	}
	for ctx.Err() == nil { // Consume returns at every rebalance.
		if err := group.Consume(ctx, []string{app.Topic}, handler{}); err != nil {
			log.Printf("read failed: %v", err)
			time.Sleep(100 * time.Millisecond)
		}
	}
	return group.Close()
}

func main() {
	sarama.Logger = log.Default() // By default a consumer's errors go only here.
	app.Run(produce, consume)
}
