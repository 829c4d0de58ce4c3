// Command unstale deletes Redis keys when the MySQL rows behind them change.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"unstale/internal/cli"
)

// version is set at link time.
var version = "dev"

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends the program at once, which loses nothing.
	context.AfterFunc(ctx, stop)
	os.Exit(cli.Main(ctx, version))
}
