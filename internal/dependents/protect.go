package dependents

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/parallel"
)

const (
	fieldManager = "bootstrap-protect"
	// releaseTimeout limits the wait for the garbage collector to remove the owners in between.
	releaseTimeout = 10 * time.Second
)

// Protect makes each dependent an owner of itself. The garbage collector reads an object afresh before it deletes it, and
// passes over one that has an owner left. So the rest of the owner's objects go as usual, and a kill at any point loses nothing.
//
// To remove the reference to the owner instead would be a race: the StatefulSet controller and most operators put it back at once.
// To orphan all dependents would leave the owner's pods running.
//
// A permanent error means that the object must not be deleted.
func (v Verdict) Protect(ctx context.Context) error { return v.protect(ctx, nil) }

// DryRunProtect gives the error that Protect would, and writes nothing.
func (v Verdict) DryRunProtect(ctx context.Context) error {
	return v.protect(ctx, []string{metav1.DryRunAll})
}

func (v Verdict) protect(ctx context.Context, dryRun []string) error {
	for _, dependent := range v.spared {
		err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
			live, err := dependent.reread(ctx)
			if live == nil || slices.ContainsFunc(live.OwnerReferences, dependent.isSelf) {
				return err
			}
			kind := dependent.resource.Kind
			self := metav1.OwnerReference{APIVersion: kind.GroupVersion().String(), Kind: kind.Kind, Name: live.Name, UID: live.UID}
			dependent.pinned = true
			return dependent.setOwners(ctx, live, append(live.OwnerReferences, self), dryRun)
		})
		if kube.IsPermanent(err) {
			return &kube.PermanentError{
				Message: fmt.Sprintf("it owns %s, which would go with it and can't be protected: %s", dependent.id, kube.Describe(err)),
				Advice:  kube.Advice(err),
			}
		} else if err != nil {
			return err
		}
	}
	return nil
}

// Release undoes Protect, and drops the references to the owners that have gone. Call it once all the verdicts' objects are
// deleted, while no other deletion is under way. It gives up after a while, since a reference that stays does no harm.
func Release(ctx context.Context, verdicts ...Verdict) {
	byUID := map[types.UID]*spared{}
	var all []*spared
	var client *kube.Client
	for _, verdict := range verdicts {
		for _, dependent := range verdict.spared {
			client = verdict.client
			if byUID[dependent.UID] == nil {
				byUID[dependent.UID] = &spared{object: dependent.object}
				all = append(all, byUID[dependent.UID])
			}
			merged := byUID[dependent.UID]
			merged.doomed, merged.pinned = dependent.doomed.Union(merged.doomed), merged.pinned || dependent.pinned
		}
	}
	ctx, cancel := context.WithTimeout(ctx, releaseTimeout)
	defer cancel()
	_ = parallel.Each(all, func(dependent *spared) error {
		return wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, func(ctx context.Context) (bool, error) {
			done, err := dependent.release(ctx, client)
			return (done && err == nil) || kube.IsPermanent(err), nil
		})
	})
}

// release reports false for as long as an owner that goes with the deletion still exists.
func (d *spared) release(ctx context.Context, client *kube.Client) (done bool, _ error) {
	live, err := d.reread(ctx)
	if live == nil {
		return true, err
	}
	var others []metav1.OwnerReference
	for _, ref := range live.OwnerReferences {
		if d.doomed.Has(ref.UID) {
			if owner, err := read(ctx, client, ownerID(d.object, ref)); err != nil || (owner != nil && owner.UID == ref.UID) {
				return false, err
			}
		} else if !d.isSelf(ref) {
			others = append(others, ref)
		}
	}
	// The protection may date from the deletion of one of the others, which the garbage collector has yet to finish.
	if len(others) > 0 && !d.pinned {
		return true, nil
	}
	return true, d.setOwners(ctx, live, others, nil)
}

func (d *spared) isSelf(ref metav1.OwnerReference) bool { return ref.UID == d.UID }

// reread gives the dependent's present metadata, or nil if it is gone.
func (d *spared) reread(ctx context.Context) (*metav1.PartialObjectMetadata, error) {
	live, err := d.resource.GetMetadata(ctx, d.Namespace, d.Name)
	if live == nil || live.UID != d.UID {
		return nil, err
	}
	return live, nil
}

// setOwners replaces the ownerReferences, provided that the object is still as it was read.
func (d *spared) setOwners(ctx context.Context, live *metav1.PartialObjectMetadata, owners []metav1.OwnerReference, dryRun []string) error {
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"resourceVersion": live.ResourceVersion, "ownerReferences": owners}})
	if err != nil {
		return err
	}
	_, err = d.resource.Metadata(d.Namespace).Patch(ctx, d.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: fieldManager, DryRun: dryRun})
	return err
}
