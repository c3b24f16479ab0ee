package engine

import (
	"context"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/bootstrap/internal/graph"
)

// Facts are what rendering and ordering need to know about the cluster.
type Facts struct {
	graph.Discovery
	Version     string
	APIVersions []string // as charts spell them
}

// Facts reads them. It writes nothing.
func (e *Engine) Facts(ctx context.Context) (Facts, error) {
	facts := Facts{Discovery: graph.Discovery{Kinds: map[schema.GroupKind]graph.Kind{}, NamespaceLabels: map[string]map[string]string{}}}
	reads := map[string]func(context.Context) error{
		"discovery": func(ctx context.Context) error {
			api, err := e.Client.API(ctx)
			if err != nil {
				return err
			}
			for kind, resource := range api.Kinds() {
				facts.Kinds[kind.GroupKind()] = graph.Kind{Resource: resource.Name, Namespaced: resource.Namespaced}
				facts.APIVersions = append(facts.APIVersions, kind.GroupVersion().String(), kind.GroupVersion().String()+"/"+kind.Kind)
			}
			return nil
		},
		"the server's version": func(ctx context.Context) error {
			info, err := e.Client.Typed.ServerVersionWithContext(ctx)
			if err == nil {
				facts.Version = info.GitVersion
			}
			return err
		},
		"the list of namespaces": func(ctx context.Context) error {
			list, err := e.Client.Typed.CoreV1().Namespaces().List(ctx, metav1.ListOptions{})
			if err != nil {
				return unlessOffLimits(err)
			}
			for _, namespace := range list.Items {
				facts.NamespaceLabels[namespace.Name] = namespace.Labels
			}
			return nil
		},
	}
	err := e.step(ctx, "", func(ctx context.Context, w *waiter) error {
		return inParallel(slices.Collect(maps.Keys(reads)), func(what string) error { return w.insist(ctx, what, reads[what]) })
	})
	return facts, err
}

func unlessOffLimits(err error) error {
	if isOffLimits(err) {
		return nil
	}
	return err
}
