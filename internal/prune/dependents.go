package prune

import (
	"context"

	"example.com/bootstrap/internal/dependents"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/parallel"
	"example.com/bootstrap/internal/plan"
	"example.com/bootstrap/internal/record"
)

// NewSurvey gives the survey for one batch of the removals' deletions. It is nil under a purge, which spares nothing.
func NewSurvey(client *kube.Client, removals []*plan.Removal, policy plan.DeletionPolicy, bound parallel.Bound) *dependents.Survey {
	if policy.Purge {
		return nil
	}
	survey := dependents.NewSurvey(client)
	survey.Named, survey.Bound = plan.ToSpare(removals, policy), bound
	return survey
}

// JudgeDependents revises a decision to delete, by what would go with the object. It writes nothing.
func (f Finding) JudgeDependents(ctx context.Context, survey *dependents.Survey, removal *plan.Removal, entry record.Entry) (_ Finding, err error) {
	if survey == nil || f.Decision.Operation != plan.Delete {
		return f, nil
	}
	if f.Verdict, err = survey.Judge(ctx, entry.ID, f.live); err != nil {
		return Finding{}, err
	}
	if f.Decision.Message = f.Verdict.Decision.Message; f.Verdict.Decision.Operation == plan.Keep {
		f.Decision = plan.KeepUntilPurge(removal, f.Verdict.Decision.Reason, f.Verdict.Decision.Message)
	}
	return f, nil
}

// noteVerdict keeps a verdict for the release of its dependents, and warns, once, of what it could not check.
func (r *Remover) noteVerdict(b *batch, verdict dependents.Verdict) {
	r.mu.Lock()
	defer r.mu.Unlock()
	b.verdicts = append(b.verdicts, verdict)
	if verdict.Unchecked != "" && !r.warned.Has(verdict.Unchecked) {
		r.warned.Insert(verdict.Unchecked)
		r.Runner.Emit.Warnf("", nil, "%s", verdict.Unchecked)
	}
}
