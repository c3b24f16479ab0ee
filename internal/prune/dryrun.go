package prune

import (
	"context"

	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/plan"
	"example.com/bootstrap/internal/record"
)

// DryRun revises a decision to delete by what the server answers to the requests that would carry it out. It writes nothing.
func (f Finding) DryRun(ctx context.Context, removal *plan.Removal, entry record.Entry) (Finding, error) {
	if f.Decision.Operation != plan.Delete {
		return f, nil
	}
	f.Refusal = f.resource.DryRunDelete(ctx, entry.Namespace, entry.Name)
	switch {
	case kube.IsObjectNotFound(f.Refusal):
		return Finding{}, nil
	case ctx.Err() != nil:
		return Finding{}, ctx.Err()
	case f.Refusal != nil && !kube.IsDenial(f.Refusal):
		return f, nil // Whoever may only read gets no further, and `up` may be run by another.
	}
	err := f.Verdict.DryRunProtect(ctx)
	if kube.IsPermanent(err) {
		f.Decision, f.Refusal = plan.KeepUntilPurge(removal, plan.MayHoldData, err.Error()), nil
		return f, nil
	}
	return f, err
}
