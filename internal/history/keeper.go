// Package history keeps the revisions of a config's addons in the cluster, and reads them back as a graph for the pipeline.
//
// History is a service to a run, and never its failure: whatever can't be stored is a warning.
package history

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/bootstrap/internal/engine"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/parallel"
	"example.com/bootstrap/internal/record"
	"example.com/bootstrap/internal/redact"
	"example.com/bootstrap/internal/revision"
	"example.com/bootstrap/internal/state"
	"example.com/bootstrap/internal/wait"
	"example.com/bootstrap/internal/work"
)

// Keeper writes the histories of one run, which holds the Lease. Call Begin before the addons are written, and End when all else is done.
type Keeper struct {
	Runner  wait.Runner
	Store   *state.Store
	Lock    *state.Lock
	Records record.Set
	Secrets *redact.Redactor
	// Limit is the config's `history`. An addon that is rolled back keeps the limit that its history has.
	Limit int
	// Commit gives the git commit of the config. It may be nil.
	Commit func(context.Context) (commit string, dirty bool)

	graph *graph.Graph
	runs  []*addonRun
	// author gives the fields of a revision that say who made it, and from what.
	author     func() event.Revision
	hasNoQuota func() bool

	evicting sync.Mutex // guards the histories from Begin to End, and what follows
	// evictable are the records whose history a quota may still take from.
	evictable []*record.Record
}

// addonRun is one addon's way through a run.
type addonRun struct {
	*engine.Addon
	digest string
	limit  int
	// isOpen says that the latest revision is this run's. wasDue says that an earlier run was killed before it made the first.
	isOpen, wasDue bool
	// isNew says that the addon was not installed. Its first run may write nothing, as after a renaming, and still makes a revision.
	isNew bool
	// onlyOmits says that the stack is the latest revision's, less some of its chart's objects.
	onlyOmits bool

	// parts are those of the open revision, once the history lists them as garbage. unwritten are those of them that are yet to be created.
	parts     []record.RevisionPart
	unwritten []revision.Part
	// early is the work of startFirst, which has the history and the fields above to itself until it ends.
	early sync.WaitGroup
}

// Begin opens a revision for each addon whose stack is not that of its latest good one. After a kill, the history
// then shows that the addon may have left that one.
//
// The run doesn't wait for an addon's first revision, as there is nothing to go back to yet.
func (k *Keeper) Begin(ctx context.Context, w *work.Set) {
	k.graph, k.author = w.Graph, sync.OnceValue(func() event.Revision { return k.findAuthor(ctx) })
	k.hasNoQuota = sync.OnceValue(func() bool { return k.lookForQuota(ctx) })
	k.learnSecrets()
	writes := w.Writes()
	for _, a := range w.Addons {
		run := &addonRun{Addon: a, digest: digestOf(a), limit: k.Limit, wasDue: a.Record.RevisionDue, isNew: !a.Record.Installed()}
		history := a.Record.History
		if a.Graph.Stored != nil {
			run.limit = history.Limit
		}
		if k.runs = append(k.runs, run); run.limit == 0 || (history != nil && history.IsNewer) {
			continue
		}
		if history.Latest() != nil {
			run.onlyOmits = onlyOmits(a, run.digest)
			run.isOpen = !history.IsSettledAt(run.digest) && !run.onlyOmits
		} else if a.Round.Runs() || slices.ContainsFunc(a.Graph.Nodes, writes.Nodes.Has) {
			a.Record.RevisionDue = true
		}
	}
	_ = parallel.Each(k.runs, func(run *addonRun) error {
		if run.isOpen {
			if good := run.Record.History.LastGood(); good != nil && good.Problem != "" && run.Graph.Stored == nil {
				k.Runner.Emit.Warnf(run.Record.Addon, nil, "this change can't be rolled back to revision %d: %s", good.Number(), good.Problem)
			}
			k.open(run)
			_ = k.save(ctx, run.Record) // End tries again, and warns.
		} else if run.Record.RevisionDue && run.limit > 0 && run.Record.History == nil {
			k.startFirst(ctx, run)
		}
		return nil
	})
}

// findAuthor leaves out what can't be had: a server before Kubernetes 1.28 doesn't say who the user is.
func (k *Keeper) findAuthor(ctx context.Context) (author event.Revision) {
	ctx, cancel := withGrace(ctx)
	defer cancel()
	var finding sync.WaitGroup
	if k.Commit != nil {
		finding.Go(func() { author.Commit, author.Dirty = k.Commit(ctx) })
	}
	_ = kube.RetryBestEffort(ctx, func(ctx context.Context) error {
		review, err := k.Runner.Client.Typed.AuthenticationV1().SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
		if err == nil {
			author.User = review.Status.UserInfo.Username
		}
		return err
	})
	finding.Wait()
	return author
}

// open makes this run's revision the latest of the addon's history, in memory.
func (k *Keeper) open(run *addonRun) {
	opened := k.author()
	opened.Time, opened.Version, opened.State = time.Now().UTC().Truncate(time.Millisecond), run.Graph.Version, event.Unfinished
	if stored := run.Graph.Stored; stored != nil {
		target := run.Record.History.Find(stored.Revision)
		opened.RollbackTo, opened.Commit, opened.Dirty = stored.Revision, target.Commit, target.Dirty
	}
	history := run.Record.History
	history.Limit, run.isOpen = run.limit, true
	history.Open(record.Revision{Revision: opened, Digest: run.digest, Precautions: revision.PrecautionsOf(run.Graph)})
	history.Trim() // Runs that are killed one after another never get to End.
}

// End stores the revisions with their outcomes, and removes the history of each chosen addon that is gone. It goes on
// for a moment after ctx has ended. Without Begin, End only removes.
func (k *Keeper) End(ctx context.Context, summary *event.Summary, chosen func(addon string) bool) {
	ctx, cancel := withGrace(ctx)
	defer cancel()
	_ = parallel.Each(k.Records.Sorted(), func(rec *record.Record) error {
		i := slices.IndexFunc(k.runs, func(run *addonRun) bool { return run.Record == rec })
		switch {
		case i >= 0 && k.runs[i].limit > 0:
			k.conclude(ctx, k.runs[i], outcomeIn(summary, rec.Addon))
		case i >= 0, chosen(rec.Addon) && !rec.Installed():
			k.remove(ctx, rec)
		}
		return nil
	})
}

// outcomeIn finds an addon's outcome without adding to the summary, which other addons read meanwhile.
func outcomeIn(summary *event.Summary, addon string) *event.Outcome {
	if i := slices.IndexFunc(summary.Addons, func(o *event.Outcome) bool { return o.Addon == addon }); i >= 0 {
		return summary.Addons[i]
	}
	return &event.Outcome{State: event.Interrupted}
}

// learnSecrets tells the redactor where the config's Secrets are. It has seen those that the run read or wrote.
func (k *Keeper) learnSecrets() {
	for _, addon := range slices.Concat(k.graph.Addons, k.graph.Others) {
		for _, n := range revision.AllNodes(addon) {
			if n.ID.GroupKind() == manifest.Secret {
				k.Secrets.LearnSecret(n.Unstructured.Object)
			}
		}
	}
}

// conclude brings an addon's history up to date with the run's outcome.
func (k *Keeper) conclude(ctx context.Context, run *addonRun, outcome *event.Outcome) {
	run.early.Wait()
	rec := run.Record
	if stored := run.Graph.Stored; stored != nil {
		outcome.RollbackTo = stored.Revision
		demote(rec.History.Find(stored.Revision), outcome)
	}
	hasChanged := outcome.Counts[event.Created]+outcome.Counts[event.Configured]+outcome.Counts[event.Deleted] > 0
	if rec.History != nil && rec.History.IsNewer {
		if hasChanged {
			k.Runner.Emit.Warnf(rec.Addon, nil, "this run can't be rolled back: %v", rec.History.Unreadable)
		}
		return
	}
	if rec.History.Latest() == nil && rec.Installed() && (hasChanged || run.wasDue || run.isNew) {
		k.startHistory(ctx, rec)
		k.open(run)
	} else if run.onlyOmits && outcome.Counts[event.Deleted] > 0 {
		k.open(run)
	}
	switch latest := rec.History.Latest(); {
	case run.isOpen:
		k.store(ctx, run, outcome)
	case latest != nil:
		k.tidy(ctx, run, outcome)
	}
	if latest := rec.History.Latest(); latest != nil {
		outcome.Revision = latest.Number()
	}
	if outcome.Revision != 0 || outcome.Succeeded() {
		k.clearDue(ctx, rec)
	}
}

// clearDue takes RevisionDue off a record. If that fails, a later run finds the history, or makes a revision that is not needed.
func (k *Keeper) clearDue(ctx context.Context, rec *record.Record) {
	if rec.RevisionDue {
		rec.RevisionDue = false
		_ = k.brief().Step(ctx, rec.Addon, func(ctx context.Context, w *wait.Waiter) error { return k.Lock.Save(ctx, w, rec) })
	}
}

// startHistory gives an addon an empty history, in the place of none or of a damaged one.
func (k *Keeper) startHistory(ctx context.Context, rec *record.Record) {
	fresh := &record.History{}
	if rec.History != nil && rec.History.Unreadable != nil {
		k.Runner.Emit.Warnf(rec.Addon, nil, "%v; a new one starts with this run", rec.History.Unreadable)
		fresh.Garbage = k.findParts(ctx, rec.Addon)
	}
	rec.History = fresh
}

// tidy is for a run that makes no revision. It writes nothing unless the history has something to catch up on.
func (k *Keeper) tidy(ctx context.Context, run *addonRun, outcome *event.Outcome) {
	history := run.Record.History
	latest := history.Latest()
	changed := demote(latest, outcome) || history.Limit != run.limit
	if precautions := revision.WithKeysOf(run.Graph, latest.Precautions); run.Graph.Stored == nil && !bytes.Equal(precautions, latest.Precautions) {
		latest.Precautions, changed = precautions, true
	}
	if latest.Problem != "" && run.Graph.Stored == nil && !run.onlyOmits && outcome.Succeeded() && k.hasRoomNow(ctx, run) {
		history.Limit, latest.Problem = run.limit, ""
		k.store(ctx, run, &event.Outcome{State: latest.State, Counts: latest.Counts})
		return
	}
	if history.Limit = run.limit; history.Trim() || changed {
		if err := k.save(ctx, run.Record); err != nil {
			k.Runner.Emit.Warnf(run.Record.Addon, nil, "its history could not be saved: %s", describe(err))
			return
		}
	}
	k.collectGarbage(ctx, run.Record)
}

// demote marks a revision as failed if a run under --no-wait made it, and this one has found that its stack doesn't work.
func demote(r *record.Revision, outcome *event.Outcome) (demoted bool) {
	if demoted = r != nil && r.State == event.Applied && outcome.State == event.Failed; demoted {
		r.State = event.Failed
	}
	return demoted
}
