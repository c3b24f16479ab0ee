package engine

import (
	"context"
	"slices"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/record"
)

// decideOnHooks follows the survey. A chart has a round, which is an install or an upgrade, when its inputs have changed
// or one of its objects is missing. What it renders to is no guide: that may hold random values.
func (a *addonRun) decideOnHooks(ctx context.Context) {
	if a.Release == nil {
		return
	}
	templated := slices.DeleteFunc(slices.Clone(a.tasks), func(t *task) bool { return !t.IsTemplated() })
	handedOver := a.Handover && (a.Release.InHelm || slices.ContainsFunc(templated, func(t *task) bool {
		return t.live != nil && a.applier.OtherOwner(t.live) != ""
	}))
	a.hasRound = !handedOver && (a.record.Chart.Inputs != a.Release.Inputs || slices.ContainsFunc(templated, func(t *task) bool {
		if _, recorded := a.record.Entries[t.ID]; !recorded || !t.surveyed || t.live != nil {
			return false
		}
		result, _ := a.needsNoWrite(ctx, t, nil) // With no object there is nothing to fail on.
		return result == ""
	}))
	if !a.hasRound {
		skipHooks(a.hooks())
	}
	// An install that is tried again may have data already, under a password that such a hook made.
	begun := slices.ContainsFunc(templated, func(t *task) bool { return t.live != nil })
	for _, t := range a.before {
		if begun && !t.runsToEnd() && !t.goesOnSuccess() && !slices.Contains(t.Hook().Phases, manifest.PreUpgrade) {
			t.CreateOnly = true
		}
	}
}

func (a *addonRun) hooks() []*task { return slices.Concat(a.before, a.after) }

func skipHooks(hooks []*task) {
	for _, t := range hooks {
		t.endHook(event.Skipped)
	}
}

// awaitsHooks reports whether a hook is yet to run before the object. It may change or delete it, so the survey is void.
func (t *task) awaitsHooks() bool {
	return t.IsTemplated() && t.addon.hasRound && len(t.addon.before) > 0
}

// noteRound is part of the intent: until the round has succeeded, every run starts it again.
func (a *addonRun) noteRound() {
	if a.Release == nil {
		a.record.Chart = record.Chart{}
		return
	}
	a.record.Chart.DeleteHooks = nil
	for _, phase := range []manifest.Phase{manifest.PreDelete, manifest.PostDelete} {
		if a.HasHooks(phase) {
			a.record.Chart.DeleteHooks = append(a.record.Chart.DeleteHooks, phase)
		}
	}
	if a.hasRound {
		a.record.Chart.Inputs = ""
		a.record.Chart.Installed = a.record.Chart.Installed && a.Release.Pre != manifest.PreInstall
		a.noteHooks()
	}
}

func (a *addonRun) noteHooks() {
	for _, t := range a.hooks() {
		if !slices.ContainsFunc(a.tasks, func(ordinary *task) bool { return ordinary.ID == t.ID }) {
			a.record.Entries[t.ID] = record.Entry{ID: t.ID, Hook: !t.goesOnSuccess()} // What a kill leaves of the rest is pruned.
		}
	}
}

// concludeRound follows the addon's success.
func (a *addonRun) concludeRound() {
	if !a.hasRound {
		return
	}
	a.record.Chart.Inputs, a.record.Chart.Installed = a.Release.Inputs, true
	a.record.Chart.Rounds++
	stays := map[manifest.ID]bool{}
	for _, t := range a.hooks() {
		stays[t.ID] = t.uid != "" // The later phase decides.
	}
	for _, t := range a.tasks {
		delete(stays, t.ID) // An ordinary object of the same identity keeps the entry.
	}
	for id, staying := range stays {
		if !staying {
			delete(a.record.Entries, id)
		}
	}
}
