// Command bootstrap installs a Kubernetes cluster's addons.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"bootstrap/internal/cli"
)

func main() {
	raiseHeapFloor()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second Ctrl-C kills at once.
	os.Exit(cli.Run(ctx, os.Args, cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}))
}
