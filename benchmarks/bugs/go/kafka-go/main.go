// kafka-go 0.4: writes, and reads in a group.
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

	"github.com/segmentio/kafka-go"
)

var (
	servers = strings.Split(os.Getenv("KAFKA_BOOTSTRAP_SERVERS"), ",")
	topic   = os.Getenv("KAFKALAB_TOPIC")
)

func write(ctx context.Context) {
	writer := &kafka.Writer{
		Addr:         kafka.TCP(servers...),
		Topic:        topic,
		RequiredAcks: kafka.RequireAll,
		BatchSize:    1,
		ReadTimeout:  5 * time.Second,
		WriteTimeout: 5 * time.Second,
	}
	defer writer.Close()
	for ctx.Err() == nil {
		if err := writer.WriteMessages(ctx, kafka.Message{Value: []byte(rand.Text())}); err != nil {
			log.Print("cannot write: ", err)
		}
		time.Sleep(30 * time.Millisecond)
	}
}

func read(ctx context.Context) {
	reader := kafka.NewReader(kafka.ReaderConfig{
		Brokers:               servers,
		Topic:                 topic,
		GroupID:               topic + "-readers",
		StartOffset:           kafka.FirstOffset,
		MaxWait:               time.Second,
		CommitInterval:        time.Second,
		SessionTimeout:        6 * time.Second,
		HeartbeatInterval:     time.Second,
		RebalanceTimeout:      8 * time.Second,
		JoinGroupBackoff:      time.Second,
		WatchPartitionChanges: true,
		ErrorLogger:           log.Default(),
	})
	defer reader.Close()
	for ctx.Err() == nil {
		if _, err := reader.ReadMessage(ctx); err != nil {
			log.Print("cannot read: ", err)
			time.Sleep(200 * time.Millisecond)
		}
	}
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	go write(ctx)
	go read(ctx)
	<-ctx.Done()
	time.Sleep(2 * time.Second) // for the last writes, and to leave the group
}
