package apply

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/payload"
	"example.com/bootstrap/internal/plan"
)

func (a *Applier) payloadOf(ctx context.Context, d *plan.Desired) payload.Payload {
	return payload.Payload{Desired: d, Owner: a.Owner, IsAutoscaled: func() (bool, error) { return a.isAutoscaled(ctx, d) }}
}

// body gives what is sent to make live, which may be nil, what the manifest says.
func (w writer) body(ctx context.Context, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	body, err := w.applier.payloadOf(ctx, w.desired).Body(live)
	if err == nil {
		body.SetNamespace(w.resource.Scope(body.GetNamespace()))
	}
	return body, err
}

// isAutoscaled reports whether a HorizontalPodAutoscaler in the cluster targets the object.
func (a *Applier) isAutoscaled(ctx context.Context, d *plan.Desired) (bool, error) {
	list, err := a.Client.Typed.AutoscalingV2().HorizontalPodAutoscalers(d.GetNamespace()).List(ctx, metav1.ListOptions{})
	if kube.IsPermanent(err) {
		return false, nil // A user who may not see autoscalers gets what the manifest says.
	}
	if err != nil {
		return false, err
	}
	for _, autoscaler := range list.Items {
		id := manifest.ID{Group: "autoscaling", Kind: "HorizontalPodAutoscaler", Namespace: autoscaler.Namespace, Name: autoscaler.Name}
		if d.Prunes && !d.Autoscaled && a.Owner.WouldPrune(id, &autoscaler) {
			continue // It has left the config, and goes in this run.
		}
		if target := autoscaler.Spec.ScaleTargetRef; target.Kind == d.GetKind() && target.Name == d.GetName() {
			return true, nil
		}
	}
	return false, nil
}
