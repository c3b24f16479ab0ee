// Package connect waits for the API server, and reads what rendering needs to know of the cluster.
package connect

import (
	"context"
	"maps"
	"net/http/httptrace"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/parallel"
	"example.com/bootstrap/internal/wait"
)

// Cluster is what rendering and ordering need to know about the cluster.
type Cluster struct {
	Discovery   graph.Discovery
	Version     string
	APIVersions []string // as charts spell them
}

// Await waits until the API server is up, and reads the cluster. extraRead, unless nil, is a further read to make with that.
// A server that is up already gets all the requests in one round trip.
func Await(ctx context.Context, runner wait.Runner, extraRead func(context.Context)) (Cluster, error) {
	var cluster Cluster
	var readErr error
	var reads sync.WaitGroup
	defer reads.Wait()
	startReads := func(ctx context.Context) {
		reads.Go(func() { cluster, readErr = Read(ctx, runner) })
		if extraRead != nil {
			reads.Go(func() { extraRead(ctx) })
		}
	}

	// The reads start once the first check of the server has a connection. Any sooner, each would dial its own.
	early, cancelEarly := context.WithCancel(ctx)
	defer cancelEarly()
	startReadsEarly := sync.OnceFunc(func() { startReads(early) })
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { startReadsEarly() }}
	gate := wait.ForAPIServer(runner.Client)
	check := gate.Check
	gate.Check = func(ctx context.Context) (wait.Status, error) {
		status, err := check(httptrace.WithClientTrace(ctx, trace))
		if err != nil {
			cancelEarly() // What a starting server answers may be incomplete.
		}
		return status, err
	}
	if err := runner.Await(ctx, gate); err != nil {
		return Cluster{}, err
	}
	startReadsEarly()
	if reads.Wait(); early.Err() != nil {
		runner.Client.Reset()
		startReads(ctx)
		reads.Wait()
	}
	return cluster, readErr
}

// Read reads the cluster's kinds, version and namespaces, all at once.
func Read(ctx context.Context, runner wait.Runner) (Cluster, error) {
	client := runner.Client
	cluster := Cluster{Discovery: graph.Discovery{Kinds: map[schema.GroupKind]graph.Kind{}, NamespaceLabels: map[string]map[string]string{}}}
	reads := map[string]func(context.Context) error{
		"discovery": func(ctx context.Context) error {
			api, err := client.API(ctx)
			if err != nil {
				return err
			}
			for kind, resource := range api.Kinds() {
				cluster.Discovery.Kinds[kind.GroupKind()] = graph.Kind{Resource: resource.Name, Namespaced: resource.Namespaced}
				cluster.APIVersions = append(cluster.APIVersions, kind.GroupVersion().String(), kind.GroupVersion().String()+"/"+kind.Kind)
			}
			return nil
		},
		"the server's version": func(ctx context.Context) error {
			info, err := client.Typed.ServerVersionWithContext(ctx)
			if err == nil {
				cluster.Version = info.GitVersion
			}
			return err
		},
		"the list of namespaces": func(ctx context.Context) error {
			list, err := client.Typed.CoreV1().Namespaces().List(ctx, metav1.ListOptions{})
			if err != nil {
				return ignoreForbidden(err)
			}
			for _, namespace := range list.Items {
				cluster.Discovery.NamespaceLabels[namespace.Name] = namespace.Labels
			}
			return nil
		},
	}
	err := runner.Step(ctx, "", func(ctx context.Context, w *wait.Waiter) error {
		return parallel.Each(slices.Collect(maps.Keys(reads)), func(what string) error { return w.Retry(ctx, what, reads[what]) })
	})
	return cluster, err
}

// ignoreForbidden is for reads that a user with little RBAC can do without.
func ignoreForbidden(err error) error {
	if apierrors.IsForbidden(err) {
		return nil
	}
	return err
}
