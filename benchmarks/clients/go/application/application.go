// Package application is what the three Go programs share: arguments, values, the account, and stopping.
package application

import (
	"context"
	"crypto/rand"
	"flag"
	"log"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"time"
)

var (
	Servers = strings.Split(os.Getenv("KAFKA_BOOTSTRAP_SERVERS"), ",")
	Topic   = os.Getenv("KAFKALAB_TOPIC")
	Group   = flag.String("group", "readers", "the consumer group")
	Safe    = flag.Bool("safe", false, "acks=all and idempotence")
	account *os.File
)

// A Role works until its context ends. One that returns sooner is started again.
type Role func(context.Context) error

// EachValue calls send with a new value every 20 ms until the context ends.
func EachValue(ctx context.Context, send func(value string)) {
	for tick := time.Tick(20 * time.Millisecond); ctx.Err() == nil; <-tick {
		send(rand.Text())
	}
}

// Report takes the client's last word on a value.
func Report(value string, err error) {
	if err != nil {
		log.Printf("send of %s failed: %v", value, err)
	} else if account != nil {
		if _, err := account.WriteString(value + "\n"); err != nil {
			log.Fatal(err)
		}
	}
}

// Run plays the roles that the arguments name, and gives them 5 s to finish after SIGTERM.
func Run(produce, consume Role) {
	ctx, _ := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	var running sync.WaitGroup
	for name, role := range parse(map[string]Role{"produce": produce, "consume": consume}) {
		running.Go(func() {
			for ctx.Err() == nil {
				if err := role(ctx); err != nil {
					log.Printf("%s failed: %v", name, err)
					time.Sleep(time.Second)
				}
			}
		})
	}
	<-ctx.Done()
	time.AfterFunc(5*time.Second, func() { os.Exit(0) })
	running.Wait()
}

func parse(known map[string]Role) map[string]Role {
	flag.Func("account", "a file for the delivered values", func(path string) (err error) {
		account, err = os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
		return err
	})
	roles := map[string]Role{}
	// The flag package stops at each word that is no flag.
	for flag.Parse(); known[flag.Arg(0)] != nil; flag.CommandLine.Parse(flag.Args()[1:]) {
		roles[flag.Arg(0)] = known[flag.Arg(0)]
	}
	if flag.NArg() > 0 || len(roles) == 0 || Servers[0] == "" || Topic == "" {
		log.Fatal("set KAFKA_BOOTSTRAP_SERVERS and KAFKALAB_TOPIC, and give produce, consume or both")
	}
	return roles
}
