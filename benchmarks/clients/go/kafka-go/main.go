// segmentio/kafka-go with its default settings.
package main

import (
	"context"
	"log"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"

	app "kafkalab/clients/application"
)

func produce(ctx context.Context) error {
	writer := &kafka.Writer{Addr: kafka.TCP(app.Servers...), Topic: app.Topic}
	if *app.Safe {
		writer.RequiredAcks = kafka.RequireAll // This client has no idempotence.
	}
	var pending sync.WaitGroup
	app.EachValue(ctx, func(value string) {
		// A write blocks until its batch is sent, which by default takes a second.
		pending.Go(func() {
			app.Report(value, writer.WriteMessages(context.Background(), kafka.Message{Value: []byte(value)}))
		})
	})
	pending.Wait()
	return writer.Close()
}

func consume(ctx context.Context) error {
	reader := kafka.NewReader(kafka.ReaderConfig{
		Brokers:     app.Servers,
		Topic:       app.Topic,
		GroupID:     *app.Group,
		StartOffset: kafka.FirstOffset,
		ErrorLogger: log.Default(),
	})
	for ctx.Err() == nil {
		// In a group, ReadMessage commits each record before it returns.
		if _, err := reader.ReadMessage(ctx); err != nil && ctx.Err() == nil {
			log.Printf("read failed: %v", err)
			time.Sleep(100 * time.Millisecond)
		}
	}
	return reader.Close()
}

func main() { app.Run(produce, consume) }
