// Command bootstrap installs a Kubernetes cluster's addons.
package main

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"

	"example.com/bootstrap/cmd/bootstrap/ballast"
	"example.com/bootstrap/internal/cli"
)

func main() {
	// The libraries' logs are discarded: client-go's repeat what events report, and Helm's quote chart values, which may be secret.
	klog.SetLogger(logr.Discard())
	slog.SetDefault(slog.New(slog.DiscardHandler))

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // With the handler removed, a second Ctrl-C kills the process at once.
	resumed := make(chan os.Signal, 1)
	signal.Notify(resumed, syscall.SIGCONT)

	status := cli.Run(ctx, os.Args, cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr, Resumed: resumed})
	runtime.KeepAlive(ballast.Weight)
	os.Exit(status)
}
