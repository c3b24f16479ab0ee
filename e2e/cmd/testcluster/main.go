// Command testcluster runs the test cluster outside a test. See docs/test-cluster.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"example.com/bootstrap/e2e/testcluster"
	"example.com/bootstrap/e2e/testcluster/programs"
)

const usage = `Usage:
  testcluster run -- COMMAND...          run a command against a new cluster, then remove it
  testcluster serve [-kubeconfig FILE]   keep a cluster running until Ctrl-C
  testcluster prepare                    only fetch the programs
`

const notice = `A test cluster is up at %s (%s).
  Real:      etcd, kube-apiserver, kube-controller-manager and kube-scheduler.
  Simulated: both nodes, and so every pod. No container runs and no image is pulled.
             Stand-ins answer webhooks and write the status that cert-manager and
             prometheus-operator would. The nodes are NotReady until a CNI's pod starts.

`

const (
	exitFailed = 1
	exitUsage  = 2
	// A shell reports death by a signal as this plus the signal's number.
	exitSignalled = 128
	// windDown is how long an interrupted command has before it is killed.
	windDown = 30 * time.Second
)

var errUsage = errors.New("bad usage")

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	status := exitStatus(ctx, dispatch(ctx, os.Args[1:]))
	stop()
	os.Exit(status)
}

func dispatch(ctx context.Context, args []string) error {
	if len(args) == 0 {
		return errUsage
	}
	flags := flag.NewFlagSet(args[0], flag.ContinueOnError)
	flags.Usage = func() {}
	var kubeconfig string
	if args[0] == "serve" {
		flags.StringVar(&kubeconfig, "kubeconfig", "", "")
	}
	if err := flags.Parse(args[1:]); err != nil {
		return errUsage
	}
	switch {
	case args[0] == "run" && flags.NArg() > 0:
		return run(ctx, flags.Args())
	case args[0] == "serve" && flags.NArg() == 0:
		return serve(ctx, kubeconfig)
	case args[0] == "prepare" && flags.NArg() == 0:
		_, err := programs.Find(ctx, os.Stderr)
		return err
	}
	return errUsage
}

func exitStatus(ctx context.Context, err error) int {
	var ended commandEnded
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errUsage):
		fmt.Fprint(os.Stderr, usage)
		return exitUsage
	case errors.As(err, &ended):
		if status, ok := ended.Sys().(syscall.WaitStatus); ok && status.Signaled() {
			return exitSignalled + int(status.Signal())
		}
		return ended.ExitCode()
	case ctx.Err() != nil:
		return exitSignalled + int(syscall.SIGINT)
	}
	fmt.Fprintln(os.Stderr, "testcluster:", err)
	return exitFailed
}

// commandEnded tells the user's command apart from a program that the harness ran.
type commandEnded struct{ *os.ProcessState }

func (e commandEnded) Error() string { return e.String() }

func start(ctx context.Context) (*testcluster.Cluster, error) {
	began := time.Now()
	cluster, err := testcluster.Start(ctx, testcluster.Options{
		Nodes:   []testcluster.Node{{Name: "control-plane", ControlPlane: true}, {Name: "worker"}},
		NeedCNI: true,
	})
	if err != nil {
		return nil, err
	}
	fmt.Fprintf(os.Stderr, notice, cluster.Config.Host, time.Since(began).Round(100*time.Millisecond))
	return cluster, nil
}

func run(ctx context.Context, command []string) error {
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	if cmd.Err != nil {
		return cmd.Err
	}
	cluster, err := start(ctx)
	if err != nil {
		return err
	}
	defer cluster.Stop()

	cmd.Env = append(os.Environ(), "KUBECONFIG="+cluster.Kubeconfig)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = windDown
	if err := cmd.Run(); cmd.ProcessState == nil {
		return err
	}
	return commandEnded{cmd.ProcessState}
}

func serve(ctx context.Context, kubeconfig string) error {
	if kubeconfig != "" {
		if err := checkReplaceable(kubeconfig); err != nil {
			return err
		}
	}
	cluster, err := start(ctx)
	if err != nil {
		return err
	}
	defer cluster.Stop()

	path := cluster.Kubeconfig
	if kubeconfig != "" {
		if path, err = copyKubeconfig(cluster.Kubeconfig, kubeconfig); err != nil {
			return fmt.Errorf("write the kubeconfig: %w", err)
		}
		defer func() { _ = os.Remove(path) }()
	}
	fmt.Printf("export KUBECONFIG='%s'\n", strings.ReplaceAll(path, "'", `'\''`))
	fmt.Fprintln(os.Stderr, "Press Ctrl-C to remove the cluster.")
	<-ctx.Done()
	return nil
}
