// franz-go with its default settings.
package main

import (
	"context"
	"log"

	"github.com/twmb/franz-go/pkg/kgo"

	app "kafkalab/clients/application"
)

func produce(ctx context.Context) error {
	options := []kgo.Opt{kgo.SeedBrokers(app.Servers...)}
	if *app.Safe {
		options = append(options, kgo.RequiredAcks(kgo.AllISRAcks())) // Idempotence can only be switched off.
	}
	client, err := kgo.NewClient(options...)
	if err != nil {
		return err
	}
	defer client.Close()
	app.EachValue(ctx, func(value string) {
		// A record fails when its context ends, so it gets one that outlives SIGTERM.
		client.TryProduce(context.Background(), &kgo.Record{Topic: app.Topic, Value: []byte(value)},
			func(_ *kgo.Record, err error) { app.Report(value, err) })
	})
	return client.Flush(context.Background())
}

func consume(ctx context.Context) error {
	// A new group starts from the earliest offset by default.
	client, err := kgo.NewClient(kgo.SeedBrokers(app.Servers...), kgo.ConsumerGroup(*app.Group), kgo.ConsumeTopics(app.Topic))
	if err != nil {
		return err
	}
	defer client.Close()
	for {
		fetches := client.PollFetches(ctx)
		if ctx.Err() != nil {
			return nil
		}
		fetches.EachError(func(_ string, partition int32, err error) {
			log.Printf("read of partition %d failed: %v", partition, err)
		})
	}
}

func main() { app.Run(produce, consume) }
