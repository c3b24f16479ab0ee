// Package pins does the work of `bootstrap lock` and `bootstrap outdated`, for a plain config or a fleet.
package pins

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/bootstrap/internal/download"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/lockfile"
	"example.com/bootstrap/internal/project"
	"example.com/bootstrap/internal/redact"
	"example.com/bootstrap/internal/spelling"
	"example.com/bootstrap/internal/variables"
)

// Input is what both commands work on.
type Input struct {
	// Each calls visit for the plain project or for that of each cluster, one at a time, with its config's problems.
	Each    func(visit func(p *project.Project, configErr error) error) error
	Cache   *download.Cache
	Secrets *redact.Redactor
}

// Update says whose pins are chosen anew.
type Update struct {
	Wanted bool
	Addons []string // none means all
}

func (u Update) has(addon string) bool {
	return u.Wanted && (len(u.Addons) == 0 || slices.Contains(u.Addons, addon))
}

// Lock loads every enabled addon, and writes what they have downloaded into the lock file. After any problem it writes nothing.
func Lock(ctx context.Context, in Input, update Update) (*event.Locked, error) {
	switch {
	case len(update.Addons) > 0 && !update.Wanted:
		return nil, errors.New("lock takes the names of addons only after --update")
	case update.Wanted && in.Cache.Offline:
		return nil, errors.New("--update asks the servers for what is new, so it can't go with --offline")
	}
	var lock *lockfile.Lock
	var recorder *lockfile.Recorder
	var lockErr error
	isEnabled := map[string]bool{} // by the name of each addon that is listed, whether any cluster enables it
	values := map[string]bool{}    // of the variables
	err := in.Each(func(p *project.Project, configErr error) error {
		if lock == nil {
			lock, lockErr = p.Lock, p.Lock.CheckWritable()
			recorder = lock.Record(update.has, in.Cache.Warn)
		}
		if lockErr != nil {
			return nil
		}
		for _, entry := range p.Config.Addons {
			isEnabled[entry.Name] = isEnabled[entry.Name] || entry.Enabled
		}
		for _, v := range p.Config.Variables {
			values[strings.TrimSpace(v.Value)] = true
		}
		return errors.Join(configErr, record(ctx, in, p, recorder))
	})
	if err != nil || lockErr != nil {
		return nil, errors.Join(lockErr, err)
	}
	if err := checkNames(update.Addons, isEnabled); err != nil {
		return nil, err
	}
	// A disabled addon may still run its delete hooks, and should come back in the version that it had.
	disabled := slices.DeleteFunc(slices.Collect(maps.Keys(isEnabled)), func(addon string) bool { return isEnabled[addon] })
	entries, err := recorder.Entries(disabled, secretHider(in.Secrets, values))
	if err != nil {
		return nil, err
	}
	result := &event.Locked{File: lock.Path, Changes: lock.Changes(entries)}
	for _, own := range entries {
		result.Pins += len(own)
	}
	result.Written, err = lock.Write(entries)
	return result, err
}

// record loads one project's addons through the recorder.
func record(ctx context.Context, in Input, p *project.Project, recorder *lockfile.Recorder) error {
	// What rendering has to say is for the commands that render.
	renderer, err := p.LoadUnchecked(ctx, project.Use{Cache: in.Cache, Emit: func(event.Event) {}, Secrets: in.Secrets, Pins: recorder.Pins})
	if err == nil {
		learnSecretVariables(ctx, p, renderer, recorder.Addresses())
	}
	return errors.Join(err, ctx.Err())
}

// learnSecretVariables renders a project if one of the addresses holds a variable, as that is secret if a Secret holds it too.
func learnSecretVariables(ctx context.Context, p *project.Project, renderer *project.Renderer, addresses []string) {
	if slices.ContainsFunc(p.Config.Variables, func(v variables.Use) bool {
		return v.Value != "" && slices.ContainsFunc(addresses, func(address string) bool { return strings.Contains(address, strings.TrimSpace(v.Value)) })
	}) {
		_, _ = renderer.Graph(ctx, nil) // All the variables of an addon that needs a cluster to render become secret.
	}
}

// secretHider hides what secrets knows. Unlike a message, a lock file also hides a secret variable that is only a part of a word.
func secretHider(secrets *redact.Redactor, values map[string]bool) func(string) string {
	var pairs []string
	for _, value := range slices.Backward(slices.Sorted(maps.Keys(values))) { // A value comes before those that it starts with.
		if secrets.Text(value) == redact.Hidden {
			pairs = append(pairs, value, redact.Hidden)
		}
	}
	replacer := strings.NewReplacer(pairs...)
	return func(text string) string { return replacer.Replace(secrets.Text(text)) }
}

func checkNames(names []string, isEnabled map[string]bool) error {
	var problems []error
	for _, name := range names {
		if enabled, listed := isEnabled[name]; !listed {
			problems = append(problems, fmt.Errorf("the config lists no addon %q%s", name, spelling.Hint(name, slices.Sorted(maps.Keys(isEnabled)))))
		} else if !enabled {
			problems = append(problems, fmt.Errorf("addon %q is disabled, and keeps its pins as they are; enable it to update them", name))
		}
	}
	return errors.Join(problems...)
}
