package apply

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/managed"
	"example.com/bootstrap/internal/plan"
)

// beforeAdoption is the field manager of what Helm had set in an object, and an adoption has left standing,
// such as the values of a Secret whose manifest has none. Under Helm's name our next apply would remove them.
const beforeAdoption = "before-adoption"

// moveFields gives our fields to the manager that is to hold them: Helm's, or the config's own. That is one write,
// which changes no value, and the object is ours both before and after it.
func (a *Applier) moveFields(ctx context.Context, resource *kube.Resource, d *plan.Desired, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	w, to := a.writerFor(resource, d, live), a.Owner.ManagerFor(d, live)
	if to == w.manager || !a.Owner.HasApplied(live) {
		return live, nil
	}
	live, err := w.mergeOwnUpdate(ctx, live)
	if err != nil {
		return nil, err
	}
	entries, err := managed.Rename(live.GetManagedFields(), w.manager, to, beforeAdoption)
	if err != nil {
		return nil, err
	}
	moved := live.DeepCopy()
	moved.SetManagedFields(entries)
	return w.writeMetadata(ctx, moved)
}

// withHelmMarks gives a copy of a `create_only` object with the label and annotations of the manifest's release, or without those of a former one.
func withHelmMarks(d *plan.Desired, live *unstructured.Unstructured) *unstructured.Unstructured {
	marked := live.DeepCopy()
	d.Release.Mark(marked)
	return marked
}

// alignWithHelm is the update of a `create_only` object that joins or leaves a release. It writes nothing but metadata.
func (a *Applier) alignWithHelm(ctx context.Context, resource *kube.Resource, d *plan.Desired, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	w := a.writerFor(resource, d, live)
	live, err := w.writeMetadata(ctx, withHelmMarks(d, live))
	if err == nil {
		live, err = w.mergeOwnUpdate(ctx, live)
	}
	if err != nil {
		return nil, err
	}
	return a.moveFields(ctx, resource, d, live)
}
