package history

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/record"
)

// startFirst stores most of a new addon's first revision while the run waits for the cluster, which spares its end some round trips.
// What belongs in other namespaces waits for End, as those may not exist yet. So does all of it if the state namespace may have
// a quota, whose room must go to the records first.
func (k *Keeper) startFirst(ctx context.Context, run *addonRun) {
	// Edits are stored by the objects that they find.
	if !run.isNew || len(run.Graph.Edits) > 0 {
		return
	}
	run.early.Go(func() {
		if !k.hasNoQuota() {
			return
		}
		k.startHistory(ctx, run.Record)
		k.open(run)
		// The run is changing the record meanwhile, and a new addon's has nothing to add.
		packed, err := k.packAs(1, run.Graph, &record.Record{})
		if err == nil {
			err = k.list(ctx, run, packed)
		}
		if err != nil || k.create(ctx, run, func(part record.RevisionPart) bool { return part.Namespace == k.Store.Namespace }) != nil {
			run.parts, run.unwritten = nil, nil // End starts over.
		}
	})
}

// lookForQuota reports whether the state namespace is known to have no ResourceQuota.
func (k *Keeper) lookForQuota(ctx context.Context) (hasNone bool) {
	_ = kube.RetryBestEffort(ctx, func(ctx context.Context) error {
		quotas, err := k.Runner.Client.Typed.CoreV1().ResourceQuotas(k.Store.Namespace).List(ctx, metav1.ListOptions{Limit: 1})
		hasNone = err == nil && len(quotas.Items) == 0
		return err
	})
	return hasNone
}
