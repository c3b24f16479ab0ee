package history

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/failure"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/parallel"
	"example.com/bootstrap/internal/record"
	"example.com/bootstrap/internal/revision"
	"example.com/bootstrap/internal/wait"
)

const (
	// patience limits each write. A webhook on Secrets that is down must not hold a finished run for its whole timeout.
	patience = 20 * time.Second
	// grace is how long the writes go on after a timeout or an interrupt.
	grace = 2 * time.Second
)

// withGrace gives a context that ends a moment after ctx does.
func withGrace(ctx context.Context) (context.Context, context.CancelFunc) {
	graced, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return graced, func() {
		stop()
		cancel()
	}
}

func (k *Keeper) brief() wait.Runner {
	runner := k.Runner
	runner.Timeout = patience
	return runner
}

// write retries one of the history's own requests.
func (k *Keeper) write(ctx context.Context, addon string, request func(context.Context) error) error {
	return k.brief().Retry(asOwnWrite(ctx), "the history of addon "+addon+" to be saved", func(ctx context.Context) error {
		err := request(ctx)
		// An object waits for its namespace, but a revision comes after all that could make it.
		if kube.IsObjectNotFound(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
			return &kube.PermanentError{Message: kube.Describe(err)}
		}
		return err
	})
}

func (k *Keeper) save(ctx context.Context, rec *record.Record) error {
	return k.write(ctx, rec.Addon, func(ctx context.Context) error { return k.Lock.SaveHistory(ctx, rec.Addon, rec.History) })
}

func describe(err error) string {
	if errors.Is(err, context.Canceled) {
		return "the run had ended"
	}
	return new(failure.Of(err)).Error()
}

// store writes the parts of the open revision, and then its outcome. That last write is what puts it to use.
func (k *Keeper) store(ctx context.Context, run *addonRun, outcome *event.Outcome) {
	history := run.Record.History
	parts, err := k.writeParts(ctx, run)
	latest := history.Latest()
	if err == nil {
		history.Discard(latest) // Those of an earlier try.
		latest.Parts = parts
		history.Garbage = slices.DeleteFunc(history.Garbage, func(part record.RevisionPart) bool { return slices.Contains(parts, part) })
	} else if len(latest.Parts) == 0 {
		latest.Problem = "it could not be stored: " + k.Secrets.Text(describe(err))
	} else {
		err = nil // An earlier try has stored the same objects.
	}
	// If only time was short, the next run is to store it.
	if latest.Counts = maps.Clone(outcome.Counts); err == nil || ctx.Err() == nil || !outcome.Succeeded() {
		latest.State = outcome.State
	}
	history.Trim()
	saveErr := k.save(ctx, run.Record)
	if err = cmp.Or(err, saveErr); err != nil && outcome.Succeeded() {
		k.Runner.Emit.Warnf(run.Record.Addon, nil, "revision %d could not be stored, so it can't be rolled back to: %s", history.Latest().Number(), describe(err))
	}
	if saveErr == nil {
		k.collectGarbage(ctx, run.Record)
	}
}

// pack gives the parts of the run's stack.
func (k *Keeper) pack(ctx context.Context, run *addonRun) ([]revision.Part, error) {
	rec := run.Record
	// A value that was secret in the last revision stays so, even if its Secret has changed since or can't be read in this run.
	for _, last := range slices.Backward(rec.History.Revisions) {
		if slices.ContainsFunc(last.Parts, func(part record.RevisionPart) bool { return part.Namespace != k.Store.Namespace }) {
			_, _ = Reader{Runner: k.brief(), Store: k.Store, Secrets: k.Secrets}.read(ctx, &last) // Without it, this run's own knowledge must do.
		}
		if len(last.Parts) > 0 {
			break
		}
	}
	return k.packAs(rec.History.Latest().Number(), run.Graph, rec)
}

func (k *Keeper) packAs(number int, addon *graph.Addon, rec *record.Record) ([]revision.Part, error) {
	shares := revision.Of(addon, rec).Split(revision.Placement{StateNamespace: k.Store.Namespace, Secrets: k.Secrets, Edited: rec.Edited()})
	return revision.Pack(shares, func() string { return k.Store.NewPartName(addon.Name, number) })
}

// hasRoomNow reports whether a stack that could not be stored would be taken now. It writes nothing, as most such refusals last.
func (k *Keeper) hasRoomNow(ctx context.Context, run *addonRun) bool {
	packed, err := k.pack(ctx, run)
	return err == nil && parallel.Each(packed, func(part revision.Part) error {
		return kube.RetryBestEffort(asOwnWrite(ctx), func(ctx context.Context) error {
			return k.Store.DryRunPart(ctx, run.Record.Addon, part.RevisionPart, part.Data)
		})
	}) == nil
}

// writeParts stores the stack of the latest revision, or what startFirst has left of it.
func (k *Keeper) writeParts(ctx context.Context, run *addonRun) ([]record.RevisionPart, error) {
	if run.parts == nil {
		packed, err := k.pack(ctx, run)
		if err == nil {
			err = k.list(ctx, run, packed)
		}
		if err != nil {
			return nil, err
		}
	}
	var alongside sync.WaitGroup
	defer alongside.Wait()
	alongside.Go(func() { k.clearDue(ctx, run.Record) }) // The history now shows the revision, even after a kill.
	return run.parts, k.create(ctx, run, func(record.RevisionPart) bool { return true })
}

// list saves the history with new parts as its garbage, where they stay until their revision takes them.
func (k *Keeper) list(ctx context.Context, run *addonRun, packed []revision.Part) error {
	for _, part := range packed {
		run.parts = append(run.parts, part.RevisionPart)
	}
	run.unwritten, run.Record.History.Garbage = packed, append(run.Record.History.Garbage, run.parts...)
	return k.save(ctx, run.Record)
}

// create writes those of the unwritten parts that wanted accepts.
func (k *Keeper) create(ctx context.Context, run *addonRun, wanted func(record.RevisionPart) bool) (failed error) {
	rec, history := run.Record, run.Record.History
	due := slices.DeleteFunc(slices.Clone(run.unwritten), func(part revision.Part) bool { return !wanted(part.RevisionPart) })
	run.unwritten = slices.DeleteFunc(run.unwritten, func(part revision.Part) bool { return wanted(part.RevisionPart) })
	var mu sync.Mutex
	_ = parallel.Each(due, func(part revision.Part) error {
		err := k.write(ctx, rec.Addon, func(ctx context.Context) error {
			return k.Lock.CreatePart(ctx, rec.Addon, part.RevisionPart, part.Data)
		})
		mu.Lock()
		defer mu.Unlock()
		// A user who may not create it may not delete it either.
		if failed = cmp.Or(failed, err); apierrors.IsForbidden(err) {
			history.Garbage = slices.DeleteFunc(history.Garbage, func(listed record.RevisionPart) bool { return listed == part.RevisionPart })
		}
		return nil
	})
	return failed
}

// collectGarbage deletes the parts that the stored history lists as garbage, and then takes them off the list.
func (k *Keeper) collectGarbage(ctx context.Context, rec *record.Record) {
	if left := k.deleteParts(ctx, rec.Addon, rec.History.Garbage); len(left) < len(rec.History.Garbage) {
		rec.History.Garbage = left
		_ = k.save(ctx, rec) // If this fails, the next run deletes them again.
	}
}

// deleteParts gives the parts that a later run should try again. Of one that this user will never get to delete, it warns.
func (k *Keeper) deleteParts(ctx context.Context, addon string, parts []record.RevisionPart) (left []record.RevisionPart) {
	var mu sync.Mutex
	_ = parallel.Each(parts, func(part record.RevisionPart) error {
		err := k.write(ctx, addon, func(ctx context.Context) error { return k.Lock.DeletePart(ctx, part) })
		mu.Lock()
		defer mu.Unlock()
		if apierrors.IsForbidden(err) || kube.IsDenial(err) {
			k.Runner.Emit.Warnf(addon, nil, "Secret %s/%s holds an old revision, and could not be deleted: %s", part.Namespace, part.Name, describe(err))
		} else if err != nil {
			left = append(left, part)
		}
		return nil
	})
	return left
}

// findParts lists an addon's parts as far as that is possible.
func (k *Keeper) findParts(ctx context.Context, addon string) (parts []record.RevisionPart) {
	_ = kube.RetryBestEffort(ctx, func(ctx context.Context) (err error) {
		parts, err = k.Store.FindParts(ctx, addon)
		return err
	})
	return parts
}

// remove deletes an addon's history. The revisions go out of use first, and the list of their parts goes last.
func (k *Keeper) remove(ctx context.Context, rec *record.Record) {
	history := rec.History
	if history == nil || history.IsNewer {
		return
	}
	for i := range history.Revisions {
		history.Discard(&history.Revisions[i])
	}
	for _, found := range k.findParts(ctx, rec.Addon) { // They may be of a history that was deleted or damaged.
		if !slices.ContainsFunc(history.Garbage, func(part record.RevisionPart) bool { return part.Name == found.Name }) {
			history.Garbage = append(history.Garbage, found)
		}
	}
	history.Revisions = nil
	err := k.save(ctx, rec)
	if err == nil && len(k.deleteParts(ctx, rec.Addon, history.Garbage)) > 0 {
		err = errors.New("some of its Secrets could not be deleted")
	}
	if err == nil {
		rec.History = nil
		err = k.save(ctx, rec)
	}
	if err != nil {
		k.Runner.Emit.Warnf(rec.Addon, nil, "its history stays until the next run: %s", describe(err))
	}
}
