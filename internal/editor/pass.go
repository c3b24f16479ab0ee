package editor

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/bootstrap/internal/diff"
	"example.com/bootstrap/internal/edit"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/failure"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/parallel"
	"example.com/bootstrap/internal/record"
	"example.com/bootstrap/internal/wait"
)

// pass is one addon's edits or withdrawals. It writes all the objects, then restarts each workload once, and only
// then confirms the journals of those objects. So a kill can't lose a restart.
type pass struct {
	*Editor
	gates        wait.Gatekeeper
	addon        string
	graph        *graph.Addon // nil for a withdrawal
	isWithdrawal bool

	versions sync.Map // the version in which each schema.GroupKind is edited

	resultsMu  sync.Mutex
	outcome    Outcome
	restarting []restarting
}

// restarting is an object that is written, and whose journal is confirmed once its workloads are restarted.
type restarting struct {
	saved     *record.Journal
	confirmed *record.Journal // nil if the journal is to be deleted
}

func (p *pass) isPlan() bool { return p.lock == nil }

func (p *pass) add(result Result) {
	p.resultsMu.Lock()
	defer p.resultsMu.Unlock()
	p.outcome.Results = append(p.outcome.Results, result)
}

func (p *pass) run(ctx context.Context, ids []manifest.ID) error {
	slices.SortFunc(ids, manifest.ID.Compare)
	err := parallel.Each(slices.Compact(ids), func(id manifest.ID) error {
		var position manifest.Position
		if i := slices.IndexFunc(p.edits[p.addon], func(e manifest.Edit) bool { return e.Covers(id) }); i >= 0 {
			position = p.edits[p.addon][i].Position
		}
		result := &Result{Change: event.Change{Object: *id.Ref()}}
		return at(position, id.Ref(), p.retry(ctx, "the edit of "+id.String(), func(ctx context.Context) error { return p.reconcile(ctx, id, result) }))
	})
	slices.SortStableFunc(p.outcome.Results, func(a, b Result) int { return manifest.ID(a.Object).Compare(manifest.ID(b.Object)) })
	// What has been written takes effect even if another object has failed.
	return errors.Join(err, p.restart(ctx))
}

// retry repeats work until it succeeds or fails for good. Another's failure doesn't end it, as a write may be half done.
func (p *pass) retry(ctx context.Context, what string, work func(context.Context) error) error {
	return p.gates.Waiter.Retry(ctx, what, work)
}

// at words a permanent error as a failure of an edit, and passes any other on.
func at(position manifest.Position, object *event.Object, err error) error {
	if _, blocked := errors.AsType[wait.BlockedError](err); blocked || !kube.IsPermanent(err) {
		return err
	}
	f := failure.Of(err)
	if f.Object = cmp.Or(f.Object, object); f.Position == nil && position.File != "" {
		f.Position = new(event.Position(position))
	}
	return &f
}

// reconcile reads one object, decides on it, and carries the decision out. It is safe to call again after an error.
// result is kept from one call to the next, which may find the object written already.
func (p *pass) reconcile(ctx context.Context, id manifest.ID, result *Result) error {
	turn, _ := p.turns.LoadOrStore(id, &sync.Mutex{})
	turn.(*sync.Mutex).Lock()
	defer turn.(*sync.Mutex).Unlock()

	object, err := p.read(ctx, id)
	if err != nil {
		return err
	} else if object == nil {
		return p.save(ctx, id, nil)
	}
	in := edit.Input{Live: object.seen, Addon: p.addon, Edits: p.edits, Declared: p.declared(id)}
	if p.isWithdrawal {
		in.Edits = nil
	}
	decision, err := p.decide(ctx, id, &in)
	if err != nil {
		return err
	}
	saved := in.Journals[p.addon]
	if saved == nil && len(decision.Applied) == 0 {
		return nil
	}
	workloads, err := p.workloadsOf(ctx, id, decision.Applied)
	if err != nil {
		return err
	}

	confirmed := decision.Unchanged()
	if decision.Desired != nil {
		if saved, confirmed, err = p.write(ctx, object, decision, saved, workloads, result); err != nil {
			return err
		}
	}
	warnings := decision.Spared
	if len(decision.Left) > 0 {
		warnings = append(warnings, "not put back, as someone has changed it since it was edited: "+strings.Join(decision.Left, ", "))
	}
	if len(warnings) > 0 {
		result.Warning = strings.Join(warnings, "; ")
	}
	if confirmed != nil {
		confirmed.Restart = workloads
	} else if len(in.Journals) == 1 {
		if err := p.release(ctx, object); err != nil {
			return err
		}
	}
	isRestartDue := saved != nil && saved.RestartAt != ""
	if isRestartDue {
		p.note(id, confirmed, false) // The next addon at this object must see what this one has let go of.
	} else if err := p.save(ctx, id, confirmed); err != nil {
		return err
	}

	p.add(*result)
	p.resultsMu.Lock()
	defer p.resultsMu.Unlock()
	if isRestartDue {
		p.restarting = append(p.restarting, restarting{saved, confirmed})
	}
	if p.outcome.Workloads = append(p.outcome.Workloads, workloads...); manifest.IsRestartable(id.GroupKind()) {
		p.outcome.Workloads = append(p.outcome.Workloads, id)
	}
	return nil
}

// decide gives the input its journals, and decides on it. It first saves what other addons' journals must learn from this turn.
func (p *pass) decide(ctx context.Context, id manifest.ID, in *edit.Input) (decision *edit.Decision, err error) {
	in.Unknown = p.unknown
	if in.Journals, in.Foreign, err = p.journalsOf(ctx, id); err != nil {
		return nil, err
	}
	if decision, err = edit.Decide(*in); err != nil {
		return nil, &failure.List(err)[0]
	}
	amendments := decision.Amendments()
	// An addon that the run leaves out may have no record. It is then not installed, and so holds no value.
	maps.DeleteFunc(amendments, func(addon string, _ *record.Journal) bool { return p.records[addon] == nil })
	if len(amendments) == 0 {
		return decision, nil
	}
	for addon, journal := range amendments {
		if err := (&pass{Editor: p.Editor, addon: addon}).save(ctx, id, journal); err != nil {
			return nil, err
		}
		in.Journals[addon] = journal
	}
	if decision, err = edit.Decide(*in); err != nil {
		return nil, &failure.List(err)[0]
	}
	return decision, nil
}

// write dry-runs the decision, saves the intent and writes the object, unless the server finds nothing to change.
// It gives the journal that is then saved, and the one that confirms the write.
func (p *pass) write(ctx context.Context, object *target, decision *edit.Decision, saved *record.Journal, workloads []manifest.ID, result *Result) (_, confirmed *record.Journal, _ error) {
	answer, err := p.patch(ctx, object, decision, true)
	if p.isPlan() && err != nil && !isRejection(err) {
		answer, result.Unchecked, err = decision.Desired, kube.Describe(err), nil
	}
	if err != nil {
		return nil, nil, p.explainRejection(object.id, decision, err)
	}
	if decision.Changes(answer) {
		intent := decision.Intent(answer)
		if intent.Restart = workloads; saved != nil {
			intent.Restart = union(workloads, saved.Restart) // The pods of an edit that has left must lose its values too.
		}
		if len(intent.Restart) > 0 {
			intent.RestartAt = time.Now().UTC().Format(restartTimeFormat)
		}
		if err := p.save(ctx, object.id, intent); err != nil {
			return nil, nil, err
		}
		result.Action, result.Drift, result.Fields = event.Update, decision.Drift, diff.Between(decision.Opened(object.seen), decision.Opened(answer))
		if result.Note = "edited"; len(decision.Applied) == 0 {
			result.Note = "its edit is withdrawn"
		} else if decision.Drift {
			result.Note = "edited again, as someone has changed it"
		}
		if saved = intent; p.isPlan() {
			p.remember(object.id, answer)
		} else if answer, err = p.patch(ctx, object, decision, false); err != nil {
			return nil, nil, err
		} else {
			object.live = answer
		}
	}
	unmet := slices.DeleteFunc(diff.Unmet(decision.Opened(decision.Desired), decision.Opened(answer)), func(path string) bool { return !decision.Concerns(path) })
	if len(unmet) > 0 {
		result.Warning = "the server accepts the edit, but stores another value for " + strings.Join(unmet, ", ")
	}
	return saved, decision.Confirmed(answer, unmet), nil
}

// save stores the addon's journal of an object, unless that is stored already. A nil journal is deleted.
func (p *pass) save(ctx context.Context, id manifest.ID, journal *record.Journal) error {
	p.mu.Lock()
	former := p.records[p.addon].Journals[id]
	isStored := !p.unsaved[journalKey{p.addon, id}] && reflect.DeepEqual(former, journal)
	p.mu.Unlock()
	if !isStored && !p.isPlan() {
		if err := p.lock.SaveJournal(ctx, p.addon, id, journal); err != nil {
			p.note(id, former, false) // The save may have gone through.
			return err
		}
	}
	p.note(id, journal, true)
	return nil
}

// note sets the addon's journal of an object in memory.
func (p *pass) note(id manifest.ID, journal *record.Journal, isSaved bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	journals := p.records[p.addon].Journals
	if journals[id], p.unsaved[journalKey{p.addon, id}] = journal, !isSaved; journal == nil {
		delete(journals, id)
	}
}

// declared gives the config's own manifest of an object, unless it is only created and then left alone.
func (p *pass) declared(id manifest.ID) *manifest.Object {
	if i := slices.IndexFunc(p.nodes, func(n *graph.Node) bool { return n.ID == id && !n.Implied && !n.CreateOnly }); i >= 0 {
		return p.nodes[i].Object
	}
	return nil
}

func union(a, b []manifest.ID) []manifest.ID {
	return slices.Compact(slices.SortedFunc(slices.Values(slices.Concat(a, b)), manifest.ID.Compare))
}
