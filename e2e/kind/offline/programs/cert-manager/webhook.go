package main

import (
	"context"
	"os"
	"testing"

	logf "github.com/cert-manager/cert-manager/pkg/logs"
	"github.com/cert-manager/cert-manager/pkg/webhook/options"
	"github.com/cert-manager/cert-manager/pkg/webhook/server"
	testwebhook "github.com/cert-manager/cert-manager/test/webhook"
	"github.com/spf13/pflag"
)

// runWebhook serves upstream's admission chain with upstream's flags. The only
// exported way to build that chain takes a *testing.T, hence testing.Main.
func runWebhook(ctx context.Context, args []string) error {
	config, err := options.NewWebhookConfiguration()
	if err != nil {
		return err
	}
	flags := pflag.NewFlagSet("webhook", pflag.ContinueOnError)
	options.AddConfigFlags(flags, config)
	if err := flags.Parse(args); err != nil {
		return err
	}
	if err := logf.ValidateAndApply(&config.Logging); err != nil {
		return err
	}

	// StartWebhookServer swaps the ports of the flags for random ones.
	restorePorts := func(s *server.Server) {
		s.ListenAddr = int(config.SecurePort)
		s.HealthzAddr = new(int(config.HealthzPort))
		s.MetricsListenAddress = config.MetricsListenAddress
	}
	serve := func(t *testing.T) {
		_, stop := testwebhook.StartWebhookServer(t, args, restorePorts)
		<-ctx.Done()
		stop()
	}

	// t.TempDir needs a writable folder, and the pod's root is read-only.
	if err := os.Setenv("TMPDIR", "/dev/shm"); err != nil {
		return err
	}
	// Without -test.v the server's log is held back until it exits.
	os.Args = []string{os.Args[0], "-test.v"}
	matchAll := func(_, _ string) (bool, error) { return true, nil }
	testing.Main(matchAll, []testing.InternalTest{{Name: "webhook", F: serve}}, nil, nil)
	return nil
}
