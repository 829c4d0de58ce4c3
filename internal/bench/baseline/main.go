// Command baseline is the invalidator that a Go team would write in an
// afternoon, and the one that the benchmark compares with: a go-mysql canal
// handler, limited to one table, that queues keys for a second goroutine which
// sends up to 1,000 of them in each DEL.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"regexp"
	"strings"

	"github.com/go-mysql-org/go-mysql/canal"
	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/redis/go-redis/v9"

	"unstale/internal/bench/keyform"
)

const keysPerDelete = 1000

func main() {
	config := canal.NewDefaultConfig()
	flag.StringVar(&config.Addr, "mysql", "", "MySQL's host:port")
	flag.StringVar(&config.User, "user", "", "MySQL account")
	flag.StringVar(&config.Password, "password", "", "its password")
	flag.StringVar(&config.Flavor, "flavor", mysql.MySQLFlavor, "mysql or mariadb")
	file := flag.String("file", "", "binlog file to start in")
	offset := flag.Uint("offset", 4, "offset in that file")
	redisAddr := flag.String("redis", "", "Redis's host:port")
	table := flag.String("table", "", "database.table to watch")
	keys := flag.String("keys", "", "keys such as product:<id>, separated by spaces")
	flag.Parse()

	config.IncludeTableRegex = []string{"^" + regexp.QuoteMeta(*table) + "$"}
	config.Dump.ExecutionPath = "" // the binlog alone
	config.Logger = slog.New(slog.DiscardHandler)
	reader, err := canal.NewCanal(config)
	if err != nil {
		log.Fatal(err)
	}

	queue := make(chan string, 64*keysPerDelete)
	reader.SetEventHandler(&handler{forms: keyform.Parse(strings.Fields(*keys)), queue: queue})
	go deleteQueued(redis.NewClient(&redis.Options{Addr: *redisAddr}), queue)
	log.Fatal(reader.RunFrom(mysql.Position{Name: *file, Pos: uint32(*offset)}))
}

type handler struct {
	canal.DummyEventHandler
	forms []keyform.Form
	queue chan<- string
}

func (h *handler) OnRow(event *canal.RowsEvent) error {
	for _, form := range h.forms {
		column := event.Table.FindColumn(form.Column)
		var previous string
		for _, row := range event.Rows {
			// An update's old and new row mostly give one key: send it once.
			if key := form.Key(fmt.Sprint(row[column])); key != previous {
				h.queue <- key
				previous = key
			}
		}
	}
	return nil
}

func deleteQueued(client *redis.Client, queue <-chan string) {
	batch := make([]string, 0, keysPerDelete)
	for key := range queue {
		batch = append(batch[:0], key)
		for len(batch) < keysPerDelete && len(queue) > 0 {
			batch = append(batch, <-queue)
		}
		if err := client.Del(context.Background(), batch...).Err(); err != nil {
			log.Fatal(err)
		}
	}
}
