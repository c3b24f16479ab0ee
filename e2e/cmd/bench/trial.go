package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"k8s.io/client-go/rest"

	"example.com/bootstrap/e2e/testcluster"
)

const (
	podStartDelay = time.Second
	trialLimit    = 15 * time.Minute
)

// route is the way from a tool to the API server.
type route struct {
	roundTrip time.Duration
	counted   bool // through the HTTP proxy, which counts requests
	// inspect, if set, reads the cluster after the rerun.
	inspect func(context.Context, *rest.Config) error
}

// trial is a first install on a new cluster, and the unchanged rerun after it.
type trial [2]usage

var passNames = [2]string{"first install", "unchanged rerun"}

func (b *bench) runTrial(ctx context.Context, t tool, w *workload, via route) (result trial, _ error) {
	ctx, cancel := context.WithTimeout(ctx, trialLimit)
	defer cancel()
	r := t.prepare(w)
	dir, err := os.MkdirTemp(b.scratch, t.name)
	if err != nil {
		return result, err
	}
	defer os.RemoveAll(dir)
	if err := writeFiles(dir, r.files); err != nil {
		return result, err
	}

	cluster, err := testcluster.Start(ctx, testcluster.Options{PodStartDelay: podStartDelay, NeedCNI: w.cni() != "", NoMounts: true})
	if err != nil {
		return result, err
	}
	defer cluster.Stop()
	kubeconfig, requests := cluster.Kubeconfig, func() []testcluster.Request { return nil }
	switch {
	case via.counted:
		proxy, err := cluster.NewProxy()
		if err != nil {
			return result, err
		}
		kubeconfig, requests = proxy.Kubeconfig, proxy.Requests
	case via.roundTrip > 0:
		line, err := cluster.NewDelayLine(via.roundTrip)
		if err != nil {
			return result, err
		}
		defer line.Close()
		kubeconfig = line.Kubeconfig
	}

	before := readTicks()
	for pass, name := range passNames {
		if err := cluster.AwaitIdle(ctx); err != nil {
			return result, err
		}
		cpuBefore, requestsBefore := cluster.CPUTime(), len(requests())
		used, err := b.timeScript(ctx, r.script, dir, kubeconfig)
		used.ServerCPU, used.Requests = cluster.CPUTime()-cpuBefore, requests()[requestsBefore:]
		var early time.Duration
		if err == nil {
			early, err = verify(ctx, cluster.Config, w)
		}
		if err != nil {
			return result, fmt.Errorf("%s, %s: %w", t.name, name, err)
		}
		if used.Wall += early; early > 0 {
			fmt.Fprintf(os.Stderr, "%s ended %s before all was ready, which counts as its time\n", t.name, early.Round(time.Millisecond))
		}
		result[pass] = used
	}
	fmt.Fprintf(os.Stderr, "%s, %d objects, %s added: %s s, %.0f%% stolen\n",
		t.name, len(w.items), via.roundTrip, pair([]trial{result}, "%.2f", wallSeconds), percentStolenSince(before))
	if via.inspect != nil {
		err = via.inspect(ctx, cluster.Config)
	}
	return result, err
}

func writeFiles(dir string, files map[string]string) error {
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			return err
		}
	}
	return nil
}
