package project

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/bootstrap/internal/addon"
	"example.com/bootstrap/internal/config"
	"example.com/bootstrap/internal/definition"
	"example.com/bootstrap/internal/download"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/failure"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/redact"
)

// Use is what one command brings to a project. Nothing of it stays with the project.
type Use struct {
	Cache   *download.Cache
	Choice  Choice
	Emit    event.Sink
	Timeout time.Duration    // for each execution of templates; 0 means none
	Secrets *redact.Redactor // learns all that is loaded and rendered
	// Pins, unless it is nil, takes the place of the lock file, for the command that writes that.
	Pins func(addon string) download.Pins
}

// Load reads the enabled addons, and checks all that can be checked without a cluster, so that those problems show at
// once and before any write. An addon that it has found sound is not read again.
//
// The addons that are not chosen only tell pruning what is still wanted. So a problem in one of those is a warning,
// and the addon is among the graph's Unread.
func (p *Project) Load(ctx context.Context, use Use) (*Renderer, error) {
	p.Config.Teach(use.Secrets)
	// Only a wait for another caller ends with ctx. Without one, the problems in the files show even after a timeout.
	if !p.loading.TryAcquire(1) {
		if err := p.loading.Acquire(ctx, 1); err != nil {
			return nil, err
		}
	}
	defer p.loading.Release(1)
	r, loadErr := p.load(ctx, use, p.addons)
	var checkErr error
	if slices.ContainsFunc(r.Addons, func(a *addon.Addon) bool { return p.addons[a.Name()] == nil }) {
		checkErr = r.check(ctx)
	}
	if err := errors.Join(loadErr, checkErr); err != nil {
		return nil, failure.Input(err)
	}
	for _, a := range r.Addons {
		p.addons[a.Name()] = a
	}
	return r, nil
}

// LoadUnchecked is Load for a command that renders at once, and so meets every problem then.
// Along with an error it gives a renderer of the addons that could be read.
func (p *Project) LoadUnchecked(ctx context.Context, use Use) (*Renderer, error) {
	p.Config.Teach(use.Secrets)
	return p.load(ctx, use, nil)
}

// patience is how long the addons that are not chosen may take to load, once the chosen ones have.
// It is a quarter at most of the time that the command has left.
func patience(ctx context.Context) time.Duration {
	const most = 5 * time.Second
	if deadline, ok := ctx.Deadline(); ok {
		return min(most, time.Until(deadline)/4).Round(time.Millisecond)
	}
	return most
}

// load reads the enabled addons that known lacks.
func (p *Project) load(ctx context.Context, use Use, known map[string]*addon.Addon) (*Renderer, error) {
	choiceErr := use.Choice.Check(p.Config)
	if choiceErr != nil {
		use.Choice = Choice{} // Which addons were meant is unknown, so the problems of all are reported.
	}
	pins, lockErr := p.pinsFor(use)
	loader := p.loader(use.Cache, pins)
	catalog := sync.OnceValues(func() (*definition.Catalog, error) { return definition.NewCatalog(p.files.Until(ctx), p.Config) })
	entries := slices.DeleteFunc(slices.Clone(p.Config.Addons), func(entry *config.Addon) bool { return !entry.Enabled })
	if lockErr != nil {
		entries = nil // Without the pins, nothing may be downloaded.
	}
	loaded, problems := make([]*addon.Addon, len(entries)), make([]error, len(entries))
	othersCtx, abandonOthers := context.WithCancelCause(ctx)
	defer abandonOthers(nil)
	var chosen, others sync.WaitGroup
	var catalogErr error
	for i, entry := range entries {
		if loaded[i] = known[entry.Name]; loaded[i] != nil {
			continue
		}
		var definitions *definition.Catalog
		switch definitions, catalogErr = catalog(); {
		case use.Choice.Has(entry.Name):
			chosen.Go(func() { loaded[i], problems[i] = loader.LoadOne(ctx, definitions, entry) })
		case entry.Err != nil:
			problems[i] = entry.Err
		default:
			others.Go(func() { loaded[i], problems[i] = loader.LoadOne(othersCtx, definitions, entry) })
		}
	}
	chosen.Wait()
	limit := patience(ctx)
	timer := time.AfterFunc(limit, func() { abandonOthers(fmt.Errorf("it had not arrived %s after the chosen addons", limit)) })
	defer timer.Stop()
	others.Wait()
	p.files.Sops.Teach(use.Secrets)

	r := &Renderer{Context: p.OfflineContext(use.Choice), config: p.Config, sops: p.files.Sops, use: use}
	r.Context.Timeout = use.Timeout
	for i, entry := range entries {
		if loaded[i] == nil {
			p.Config.TeachAllVariables(entry.Name, use.Secrets)
		} else {
			loaded[i].Teach(use.Secrets)
			r.Addons = append(r.Addons, loaded[i])
		}
	}
	fatal := []error{choiceErr, lockErr, catalogErr}
	for i, entry := range entries {
		if loaded[i] == nil {
			fatal = append(fatal, r.setAside([]string{entry.Name}, problems[i]))
		}
	}
	return r, errors.Join(fatal...)
}

// check renders all but the templates of charts for a stand-in cluster, and orders the result.
func (r *Renderer) check(ctx context.Context) error {
	addons := r.Addons
	stacks, problems := make([][]*graph.Stack, len(addons)), make([]error, len(addons))
	var checking sync.WaitGroup
	for i := range addons {
		checking.Go(func() {
			renderCtx := r.Context
			if !r.use.Choice.Has(addons[i].Name()) {
				renderCtx.Timeout = max(patience(ctx), time.Millisecond)
			}
			if stacks[i], problems[i] = addons[i].Check(ctx, renderCtx); problems[i] != nil {
				r.config.TeachAllVariables(addons[i].Name(), r.use.Secrets)
			}
			r.teach(stacks[i])
		})
	}
	checking.Wait()
	r.sops.Teach(r.use.Secrets)
	for i, a := range addons {
		if problems[i] != nil {
			problems[i] = r.setAside([]string{a.Name()}, problems[i])
		}
	}
	_, graphErr := r.order(slices.Concat(stacks...))
	return errors.Join(append(problems, graphErr)...)
}

// setAside takes the problem of some addons. If one of them is chosen, it returns the problem.
// Otherwise it warns, and leaves them out from now on.
func (r *Renderer) setAside(names []string, problem error) error {
	if problem == nil || slices.ContainsFunc(names, r.use.Choice.Has) {
		return problem
	}
	r.unread = append(r.unread, names...)
	r.Addons = slices.DeleteFunc(slices.Clone(r.Addons), func(a *addon.Addon) bool { return slices.Contains(names, a.Name()) })
	r.use.Emit.Warnf("", nil, "going on without %s, which is not chosen and can't be read; nothing that may have moved there is pruned: %v",
		"addon "+strings.Join(names, " and addon "), problem)
	return nil
}
