package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/failure"
	"example.com/bootstrap/internal/history"
	"example.com/bootstrap/internal/project"
	"example.com/bootstrap/internal/record"
	"example.com/bootstrap/internal/spelling"
	"example.com/bootstrap/internal/state"
)

// History lists the revisions of the chosen addons. It writes nothing.
func (r *Run) History(ctx context.Context, p *project.Project) (*event.History, error) {
	if err := r.reach(ctx, p); err != nil {
		return nil, err
	}
	records, err := r.readInstalled(ctx, p)
	if err != nil {
		return nil, err
	}
	result := &event.History{Addons: []*event.AddonHistory{}}
	for _, rec := range records.Sorted() {
		if rec.Installed() && r.options.Choice.Has(rec.Addon) {
			listed, err := r.revisionsOf(p).List(ctx, rec)
			if err != nil {
				return nil, err
			}
			result.Addons = append(result.Addons, listed)
		}
	}
	return result, nil
}

// readInstalled reads the records, and fails unless they have each addon that the run names.
func (r *Run) readInstalled(ctx context.Context, p *project.Project) (record.Set, error) {
	records, err := r.storeOf(p).Read(ctx, r.runner)
	if err != nil {
		return nil, err
	}
	return records, r.checkInstalled(p, records)
}

// checkInstalled fails for each addon that the run names, and that is not installed.
func (r *Run) checkInstalled(p *project.Project, records record.Set) error {
	var installed []string
	for _, rec := range records.Sorted() {
		if rec.Installed() {
			installed = append(installed, rec.Addon)
		}
	}
	var problems []error
	for _, name := range r.options.Choice.Only {
		if !slices.Contains(installed, name) {
			hint := cmp.Or(spelling.Hint(name, installed), "; `bootstrap list` shows what is installed")
			problems = append(problems, fmt.Errorf("the config named %s, with its state in namespace %s, has not installed addon %q%s", p.Config.Name, p.Config.StateNamespace, name, hint))
		}
	}
	return failure.Input(errors.Join(problems...))
}

func (r *Run) revisionsOf(p *project.Project) history.Reader {
	return history.Reader{Runner: r.runner, Store: r.storeOf(p), Secrets: r.options.Secrets}
}

// keeperOf gives the writer of a run's histories. From then on their revisions give way under a quota.
func (r *Run) keeperOf(p *project.Project, lock *state.Lock, records record.Set) *history.Keeper {
	keeper := &history.Keeper{
		Runner: r.runner, Store: r.storeOf(p), Lock: lock, Records: records, Secrets: r.options.Secrets,
		Limit: p.Config.History, Commit: r.options.Commit,
	}
	r.relief.DrawOn(keeper)
	return keeper
}
