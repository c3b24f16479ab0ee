// Command bootstrap installs a Kubernetes cluster's addons.
package main

import (
	"context"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"example.com/bootstrap/cmd/bootstrap/ballast"
	"example.com/bootstrap/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second Ctrl-C kills at once.
	status := cli.Run(ctx, os.Args, cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr})
	runtime.KeepAlive(ballast.Weight)
	os.Exit(status)
}
