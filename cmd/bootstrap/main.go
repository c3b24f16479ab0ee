// Command bootstrap installs a Kubernetes cluster's addons.
package main

import (
	"context"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"bootstrap/internal/cli"
)

func main() {
	// Never touched, so it takes no memory. It spares a small run the collector's many cycles over a heap that only grows.
	ballast := make([]byte, 24<<20)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second Ctrl-C kills at once.
	status := cli.Run(ctx, os.Args, cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr})
	runtime.KeepAlive(ballast)
	os.Exit(status)
}
