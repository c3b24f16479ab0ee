package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"bootstrap/internal/manifest"
)

// verify takes no tool's word for the outcome, and waits for nothing.
func verify(ctx context.Context, config *rest.Config, w *workload) error {
	config = rest.CopyConfig(config)
	config.WarningHandler = rest.NoWarnings{}
	// These come first, before a laggard has had time to catch up.
	if w.wait {
		if err := verifyRollouts(ctx, dynamic.NewForConfigOrDie(config), w); err != nil {
			return err
		}
	}
	return verifyPresence(ctx, config, w)
}

func verifyRollouts(ctx context.Context, client dynamic.Interface, w *workload) error {
	for _, it := range slices.DeleteFunc(slices.Clone(w.items), func(it *item) bool { return !it.rollsOut() }) {
		resource, _ := meta.UnsafeGuessKindToResource(it.GroupVersionKind())
		live, err := client.Resource(resource).Namespace(cmp.Or(it.GetNamespace(), "default")).Get(ctx, it.GetName(), metav1.GetOptions{})
		if err != nil {
			return err
		}
		result, err := status.Compute(live)
		if err != nil {
			return err
		}
		if result.Status != status.CurrentStatus {
			return fmt.Errorf("%s is not ready: %s", it.ID(), result.Message)
		}
	}
	return nil
}

func verifyPresence(ctx context.Context, config *rest.Config, w *workload) error {
	groups, err := restmapper.GetAPIGroupResourcesWithContext(ctx, discovery.NewDiscoveryClientForConfigOrDie(config))
	if err != nil {
		return err
	}
	mapper, client := restmapper.NewDiscoveryRESTMapper(groups), metadata.NewForConfigOrDie(config)
	namespaced, present := map[schema.GroupKind]bool{}, map[manifest.ID]bool{}
	for _, it := range w.items {
		kind := it.GroupKind()
		if _, listed := namespaced[kind]; !listed {
			mapping, err := mapper.RESTMapping(kind, it.GroupVersionKind().Version)
			if err != nil {
				return err
			}
			list, err := client.Resource(mapping.Resource).List(ctx, metav1.ListOptions{})
			if err != nil {
				return err
			}
			namespaced[kind] = mapping.Scope.Name() == meta.RESTScopeNameNamespace
			for _, live := range list.Items {
				present[manifest.NewID(kind, live.Namespace, live.Name)] = true
			}
		}
		id := manifest.NewID(kind, "", it.GetName())
		if namespaced[kind] {
			id.Namespace = cmp.Or(it.GetNamespace(), "default")
		}
		if !present[id] {
			return fmt.Errorf("%s does not exist", id)
		}
	}
	return nil
}
