package prune

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"example.com/bootstrap/internal/dependents"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/plan"
	"example.com/bootstrap/internal/record"
)

// Finding is the decision on one entry of a removal, and the live object that it was made on.
type Finding struct {
	Decision plan.Decision
	// Verdict is set by JudgeDependents.
	Verdict dependents.Verdict
	// Refusal is set by DryRun, if the deletion did not pass.
	Refusal error

	resource *kube.Resource
	live     metav1.Object
	uid      types.UID
}

// Decide observes an entry's object, and has plan decide what becomes of it. It writes nothing.
// A decision to delete holds only once JudgeDependents has confirmed it.
func Decide(ctx context.Context, client *kube.Client, removal *plan.Removal, entry record.Entry, policy plan.DeletionPolicy) (Finding, error) {
	resource, live, err := observe(ctx, client, entry)
	if err != nil {
		return Finding{}, err
	}
	decision := plan.DecideDeletion(removal, entry, live, policy)
	if decision.Operation == plan.ReadWhole {
		whole, err := resource.Get(ctx, entry.Namespace, entry.Name)
		if err != nil {
			return Finding{}, err
		}
		if live = (plan.Live{}); whole != nil {
			live.Object = whole
		}
		decision = plan.DecideDeletion(removal, entry, live, policy)
	}
	finding := Finding{Decision: decision, resource: resource, live: live.Object}
	if live.Object != nil {
		finding.uid = live.Object.GetUID()
	}
	return finding, nil
}

// observe reads the metadata of an entry's object. The resource is nil if the cluster no longer has the kind.
func observe(ctx context.Context, client *kube.Client, entry record.Entry) (*kube.Resource, plan.Live, error) {
	resource, err := client.Finder(entry.GroupKind().WithVersion(""))(ctx)
	if kube.IsNotServed(err) {
		return nil, plan.Live{}, client.ConfirmKindIsGone(ctx, entry.GroupKind(), err)
	}
	if err != nil {
		return nil, plan.Live{}, err
	}
	metadata, err := resource.GetMetadata(ctx, entry.Namespace, entry.Name)
	switch {
	case apierrors.IsForbidden(err) && entry.GroupKind() == manifest.Namespace && entry.UID == "":
		return resource, plan.Live{Forbidden: true}, nil
	case metadata == nil:
		return resource, plan.Live{}, err
	}
	return resource, plan.Live{Object: metadata}, nil
}
