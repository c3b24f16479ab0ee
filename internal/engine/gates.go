package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/health"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
)

func (e *Engine) apiGate() gate {
	return gate{what: "the API server", look: func(ctx context.Context) (sight, error) { return opened, e.Client.Ready(ctx) }}
}

// kindGate opens once discovery serves a kind, and then sets *resource.
func (e *Engine) kindGate(n *graph.Node, kind schema.GroupVersionKind, resource **kube.Resource) gate {
	find := e.mappingOf(kind)
	return gate{what: fmt.Sprintf("the kind %s of %s", kind.Kind, kind.GroupVersion()), node: n, look: func(ctx context.Context) (_ sight, err error) {
		switch *resource, err = find(ctx); {
		case isNotServed(err) && bringsVersion(n, kind.Version):
			return sight{cause: notListedYet}, nil
		case isNotServed(err):
			return sight{cause: event.Cause{Reason: err.Error(), Advice: "check kind and apiVersion, or add the CRD that defines it"}}, nil
		}
		return opened, err
	}}
}

var notListedYet = event.Cause{Reason: "the CRD is Established, but discovery does not list its kind yet"}

// bringsVersion reports whether a CRD of this run serves the node's kind in that version.
func bringsVersion(n *graph.Node, version string) bool {
	return slices.ContainsFunc(n.Edges, func(edge graph.Edge) bool {
		return edge.Until == graph.Established && slices.Contains(manifest.ServedVersions(edge.To.Unstructured.Object), version)
	})
}

func isNotServed(err error) bool {
	_, is := errors.AsType[*kube.NotServedError](err)
	return is
}

// presenceGate opens once a core object from outside the run exists and is not being deleted.
func (e *Engine) presenceGate(n *graph.Node, id manifest.ID, advice string) gate {
	find := e.mappingOf(id.GroupKind().WithVersion("v1"))
	return gate{what: id.String(), node: n, look: func(ctx context.Context) (sight, error) {
		view, err := watch(ctx, find, id)
		switch live := view.Object(); {
		case isOffLimits(err):
			return opened, nil
		case err != nil:
			return sight{}, err
		case live == nil:
			return sight{changed: view.Changed, cause: event.Cause{Reason: "it does not exist", Advice: advice}}, nil
		case live.GetDeletionTimestamp() != nil:
			return sight{changed: view.Changed, cause: health.DiagnoseTermination(live)}, nil
		}
		return opened, nil
	}}
}

// isOffLimits is for gates that this user may not look at. They count as open: the write is then the probe.
func isOffLimits(err error) bool { return apierrors.IsForbidden(err) }

func watch(ctx context.Context, find mapping, id manifest.ID) (kube.View, error) {
	resource, err := find(ctx)
	if err != nil {
		return kube.View{}, err
	}
	return resource.Watch(ctx, id.Namespace, id.Name)
}

func (e *Engine) namespaceGate(n *graph.Node) gate {
	return e.presenceGate(n, manifest.NewID(manifest.Namespace, "", n.OutsideNamespace),
		"add that Namespace to the manifests, or make it the addon's `namespace`")
}

func (e *Engine) serviceAccountGate(n *graph.Node) gate {
	advice := "add that ServiceAccount to the manifests, or correct its name"
	if n.OutsideServiceAccount == "default" {
		advice = "kube-controller-manager creates it; check that it is running"
	}
	return e.presenceGate(n, manifest.NewID(manifest.ServiceAccount, n.ID.Namespace, n.OutsideServiceAccount), advice)
}

// goneGate opens once the object with that UID no longer exists.
func (e *Engine) goneGate(n *graph.Node, resource *kube.Resource, id manifest.ID, uid types.UID) gate {
	looked := false
	return gate{what: id.String() + " to finish terminating", node: n, look: func(ctx context.Context) (sight, error) {
		var view kube.View
		// Most objects go at once, and need no watch. The rest are read too, as a watch may not have them yet.
		if looked {
			view, _ = resource.Watch(ctx, id.Namespace, id.Name)
		}
		looked = true
		live, err := resource.Get(ctx, id.Namespace, id.Name)
		switch {
		case apierrors.IsNotFound(err): // Its CRD went with it.
			return opened, nil
		case err != nil:
			return sight{}, err
		case live == nil || live.GetUID() != uid:
			return opened, nil
		}
		return sight{changed: view.Changed, cause: health.DiagnoseTermination(live)}, nil
	}}
}

// endpointGate opens once a Service has a ready endpoint.
func (e *Engine) endpointGate(n, service *graph.Node) gate {
	find := e.mappingOf(discoveryv1.SchemeGroupVersion.WithKind("EndpointSlice"))
	return gate{
		what: "a ready endpoint of the webhook's " + service.ID.String(), node: n,
		look: func(ctx context.Context) (sight, error) {
			resource, err := find(ctx)
			if err != nil {
				return sight{}, err
			}
			view, err := resource.WatchAll(ctx, service.ID.Namespace, discoveryv1.LabelServiceName+"="+service.ID.Name)
			if isOffLimits(err) {
				return opened, nil
			}
			return sight{open: hasReadyEndpoint(view.Objects), changed: view.Changed, cause: event.Cause{Reason: "it has none yet"}}, err
		},
		explain: func(ctx context.Context) event.Cause {
			return e.doctor().DiagnoseBackend(ctx, service.ID.Namespace, service.Selector().String())
		},
	}
}

func hasReadyEndpoint(endpointSlices []*unstructured.Unstructured) bool {
	for _, slice := range endpointSlices {
		for _, endpoint := range manifest.Maps(slice.Object, "endpoints") {
			if manifest.Map(endpoint, "conditions")["ready"] != false { // Unset means ready.
				return true
			}
		}
	}
	return false
}
