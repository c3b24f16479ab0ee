package engine

import (
	"context"
	"errors"

	"example.com/bootstrap/internal/apply"
	"example.com/bootstrap/internal/health"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/plan"
	"example.com/bootstrap/internal/state"
	"example.com/bootstrap/internal/wait"
)

// write is one object's turn in an attempt: it passes the object's gates, and confirms the object or fails.
func (r *addonRun) write(ctx context.Context, gates wait.Gatekeeper, t *task) error {
	resource, err := gates.Pass(ctx, t.node)
	if err != nil {
		return err
	}
	for {
		if err := r.engine.State.AwaitLease(ctx, r.waiter); err != nil {
			return err
		}
		if err := r.slots.take(ctx, t); err != nil {
			return err
		}
		err := r.reconcile(ctx, t, resource)
		r.slots.free(t)

		old, isTerminating := errors.AsType[apply.TerminatingError](err)
		switch {
		case isTerminating:
			t.object.Snapshot.Invalidate()
			if err := gates.Await(ctx, wait.ForDeletion(t.node, resource, t.node.ID, old.UID)); err != nil {
				return err
			}
		case kube.IsSchemaError(err) && r.tracker.SchemaJustChanged(t.node):
			return errors.New(kube.Describe(err)) // Stripped of its API status, the rejection counts as transient.
		case !errors.Is(err, state.ErrLapsed) && !errors.Is(err, apply.ErrReadFirst):
			return err
		}
	}
}

// reconcile observes an object whose gates are open, decides on it, and executes the decision.
func (r *addonRun) reconcile(ctx context.Context, t *task, resource *kube.Resource) error {
	t.object.RecheckSnapshot(ctx, resource)
	live, err := r.engine.Applier.Observe(ctx, resource, t.object)
	if err != nil {
		return err
	}
	decision := t.object.Decide(live)
	confirmation, err := r.execute(ctx, t, resource, live, decision)
	// Only the server knows which fields are immutable, so its rejection is one more thing observed.
	if live.ImmutableField = apply.ImmutableField(err); live.ImmutableField != "" && decision.Operation == plan.Update {
		confirmation, err = r.execute(ctx, t, resource, live, t.object.Decide(live))
	}
	if err != nil {
		return err
	}
	crd := confirmation.Written.Reply
	if t.is(manifest.CRD) && crd != nil && (t.rank.isAwaited || r.awaitsReadiness) && health.Judge(crd).State == health.Pending {
		resource.WatchFrom(crd)
	}
	r.confirm(t, confirmation)
	return nil
}

// execute carries a decision out. One that writes needs the Lease to be safely held at that moment.
func (r *addonRun) execute(ctx context.Context, t *task, resource *kube.Resource, live plan.Live, decision plan.Decision) (apply.Confirmation, error) {
	if err := r.engine.State.CheckLease(); err != nil && decision.Writes() {
		return apply.Confirmation{}, err
	}
	return r.engine.Applier.Execute(ctx, resource, t.object, live, decision)
}
