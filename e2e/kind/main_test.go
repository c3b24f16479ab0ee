// Package kind_test runs the built binary against a kind cluster with real pods.
// One cluster serves all the tests: TestMain creates it and runs the first `up`,
// and each test checks one outcome. Run it through run.sh.
package kind_test

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var (
	cluster *kindCluster

	// first is what was seen of the first `up`.
	first struct {
		nodesAtStart []corev1.Node
		ended        time.Time
	}
)

func TestMain(m *testing.M) {
	flag.Parse()
	log.SetFlags(log.Ltime)
	for _, name := range []string{"BOOTSTRAP_BIN", "E2E_BRIDGE_PLUGIN"} {
		if os.Getenv(name) == "" {
			log.Fatalf("%s is not set: run these tests with `make e2e`", name)
		}
	}
	os.Exit(runOnNewCluster(m))
}

func runOnNewCluster(m *testing.M) (status int) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	var err error
	if cluster, err = newKindCluster(); err != nil {
		log.Print(err)
		return 1
	}
	defer func() {
		if status != 0 && ctx.Err() == nil {
			cluster.saveLogs()
		}
		cluster.delete()
	}()

	done := make(chan int, 1)
	go func() {
		if err := createAndInstall(ctx); err != nil {
			log.Print(err)
			done <- 1
			return
		}
		done <- m.Run()
	}()
	select {
	case status = <-done:
		return status
	case <-ctx.Done():
		return 130
	}
}

// createAndInstall starts `up` the moment that kind returns. All else is done
// while it runs, so that nothing gives the cluster a head start.
func createAndInstall(ctx context.Context) error {
	began := time.Now()
	if err := cluster.create(); err != nil {
		return err
	}
	created := time.Now()
	address, err := freeAddress(ctx)
	if err != nil {
		return err
	}
	if err := os.Setenv("LOAD_BALANCER_IP", address.String()); err != nil {
		return err
	}
	up, err := startUp(ctx, "testdata/cluster.yml", "10m", os.Stderr)
	if err != nil {
		return err
	}
	nodes, err := cluster.core.Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return fmt.Errorf("list nodes: %w", err)
	}
	first.nodesAtStart = nodes.Items
	if err := cluster.requireBridgeNetfilter(); err != nil {
		return err
	}
	if status := up.wait(); status != 0 {
		return fmt.Errorf("the first up exited with %d", status)
	}
	first.ended = time.Now()
	log.Printf("kind took %s, and the first up %s",
		created.Sub(began).Round(time.Second), first.ended.Sub(created).Round(time.Second))
	return nil
}
