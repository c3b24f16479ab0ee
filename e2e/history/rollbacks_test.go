package history

// The oracle's ninth point: after a rollback, the addon equals that of a new cluster which got that revision's config,
// apart from what is never rolled back. Nothing else has changed, and `status` shows that the cluster is behind the file.

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
)

// rollbackOptions say how a rollback is run. The revisions that there will be depend on where runs are killed,
// so a script has lots, which pick the addon and the revision when it is played.
type rollbackOptions struct {
	addonLot, revisionLot    int
	withTo, noFile, showText bool
	// twice runs a second rollback, with no --to, which undoes the first.
	twice     bool
	faultRate float64
	// killAt is the write at which a first attempt is killed, or 0.
	killAt int
	how    delivery
}

func (a *author) rollBack() {
	// With edits, the oracle has to know what each other addon has made of the targets.
	if !a.edits && a.chance(25) {
		a.changeConfig(1 + a.IntN(3))
		a.kill("up", "-y", "--no-wait")
	}
	o := rollbackOptions{
		addonLot: a.IntN(60), revisionLot: a.IntN(60), withTo: a.chance(40), noFile: a.chance(50), showText: a.chance(25),
		twice: a.chance(15), faultRate: a.faultRate(),
	}
	if a.chance(25) {
		o.killAt, o.how = a.killPoint()
	}
	a.add("run: rollback", fmt.Sprintf("%+v", o), func(h *history) bool {
		name := h.addonToRollBack(o.addonLot)
		if name != "" && h.rollBack(name, o) && o.twice && !h.T.Failed() {
			h.counts.add("rollback: a second one")
			h.rollBack(name, rollbackOptions{noFile: o.noFile})
		}
		return name != ""
	})
}

// addonToRollBack prefers an addon that has something to go back to. It gives "" if the file has none of those installed.
func (h *history) addonToRollBack(lot int) string {
	var all, preferred []string
	for _, a := range h.settled.enabled() {
		if h.config.isEnabled(a.Name) {
			if all = append(all, a.Name); defaultTarget(h.revisions[a.Name]) != nil {
				preferred = append(preferred, a.Name)
			}
		}
	}
	for _, names := range [][]string{preferred, all} {
		if len(names) > 0 {
			return names[lot%len(names)]
		}
	}
	return ""
}

// defaultTarget is the last good revision before the latest, or the target of a rollback that did not succeed.
func defaultTarget(revisions []revision) *revision {
	if len(revisions) == 0 {
		return nil
	}
	if latest := revisions[len(revisions)-1]; latest.RollbackTo > 0 && !latest.isGood() {
		return find(revisions, latest.RollbackTo)
	}
	for _, r := range slices.Backward(revisions[:len(revisions)-1]) {
		if r.isGood() {
			return &r
		}
	}
	return nil
}

// rollback is what the oracle expects of one.
type rollback struct {
	addon  string
	target revision
	// config has the addon as the rollback is to leave it, and the other addons' edits.
	config config
	// own are the objects that only this addon's record has, and spared those of the target that are never rolled back.
	own    map[id]bool
	spared []id
	// limit is the most revisions that may be left.
	limit int
	// isHelmInDoubt says that a killed run was to turn helm_releases on or off.
	isHelmInDoubt bool
}

// rollBack reports whether there was a rollback to judge, and not just a refusal.
func (h *history) rollBack(name string, o rollbackOptions) bool {
	file, args, target := h.config, []string{"rollback", name}, defaultTarget(h.revisions[name])
	defer func() { h.config = file }()
	if good := slices.DeleteFunc(slices.Clone(h.revisions[name]), func(r revision) bool { return !r.isGood() }); o.withTo && len(good) > 0 {
		h.counts.add("rollback: with --to")
		target = &good[o.revisionLot%len(good)]
		args = append(args, "--to", strconv.Itoa(target.Revision))
	}
	start := func(started func(*os.Process), more ...string) *outcome {
		if o.noFile {
			return h.runWithNoFile(started, slices.Concat(args, more)...)
		}
		return h.runOn(file, h.script.stateNamespace, started, slices.Concat(args, more)...)
	}
	if o.noFile {
		h.counts.add("rollback: with no file")
	}
	if target == nil {
		h.counts.add("rollback: nothing to go back to")
		h.expectRefusal(start(nil, "--plan"), start(nil, "-y", "--no-wait"))
		return false
	}
	r := h.foresee(name, *target)
	if s, clashes := r.config.clashingSite(); s.isItem {
		return false // Both items would be added, in an order that the docs leave open.
	} else if clashes {
		h.counts.add("rollback: against another addon's edit")
		h.expectRefusal(start(nil, "--plan")) // The run would fail like `up`: beside its other writes, and not before them.
		return false
	}
	h.config = r.config
	h.remember(h.config)

	if o.killAt > 0 {
		earlier := h.revisions[name]
		if h.kill(o.killAt, o.how, func(started func(*os.Process)) *outcome { return start(started, "-y", "--no-wait") }) {
			h.counts.add("rollback: killed")
		}
		// Once it is listed as good, the same command would undo it. Going to the new revision finishes what is left.
		now := h.revisions[name]
		if latest := now[len(now)-1]; latest.isGood() && latest.Revision != earlier[len(earlier)-1].Revision {
			target, args = &latest, []string{"rollback", name, "--to", strconv.Itoa(latest.Revision)}
		}
		r = h.foresee(name, *target)
		h.config = r.config
	}

	r.limit = max(h.settled.historyLimit(), file.historyLimit()) // They differ after a killed run.
	r.isHelmInDoubt = file.HelmReleases != h.settled.HelmReleases
	if o.showText {
		h.expectStatus(start(nil, "--plan", "--debug"), 0)
	}
	t := transition{runOptions: runOptions{faultRate: o.faultRate}, before: h.live, wanted: r.config.wantedByID(), revisions: h.revisions, releases: h.releases, rollback: &r}
	planning := start(nil, "--plan", "-o", "json")
	h.expectStatus(planning, 0)
	t.plan = h.parsePlan(planning)
	t.run = h.withFaults(o.faultRate, func() *outcome { return start(nil, "-y", "--no-wait", "-o", "json") })
	h.judge(t)
	h.letControllersWork()
	h.checkBehind(file, r)
	return true
}

// foresee works out what a rollback may touch. Which addon holds an object is the one thing that it reads from the records,
// as a killed run may have moved it or not.
func (h *history) foresee(name string, target revision) rollback {
	r := rollback{addon: name, target: target, own: map[id]bool{}}
	holders := h.holders()
	for i, names := range holders {
		r.own[i] = len(without(names, name)) == 0
	}
	back := *target.addon
	for _, w := range (config{Addons: []*addon{&back}}).wanted() {
		isData := w.Kind == "PersistentVolumeClaim" || w.Kind == "CustomResourceDefinition" || w.role == createOnly
		if isOthers := len(without(holders[w.id], name)) > 0; h.live[w.id] != nil && (isData || isOthers) {
			r.spared = append(r.spared, w.id)
		}
	}
	back.spared = r.spared
	r.config = config{Addons: []*addon{&back}, HelmReleases: h.settled.HelmReleases}
	for _, other := range h.settled.enabled() {
		if other.Name != name {
			r.config.Addons = append(r.config.Addons, &addon{Name: other.Name, Edits: other.Edits})
		}
	}
	return r
}

// holders gives the addons whose records list each object. See docs/record.md for the format.
func (h *history) holders() map[id][]string {
	found := map[id][]string{}
	for _, o := range h.records(h.script.stateNamespace).ofType(recordType) {
		var record struct {
			Addon   string
			Objects []id
		}
		must(h.T, json.Unmarshal(h.valueOf(o, "record"), &record))
		for _, i := range record.Objects {
			found[i] = append(found[i], record.Addon)
		}
	}
	return found
}

// clashingSite finds one to which two addons would give different values.
func (c config) clashingSite() (site, bool) {
	values := map[string]string{}
	for _, a := range c.enabled() {
		for _, e := range a.Edits {
			if other, isSet := values[e.Site]; isSet && other != e.Value && !e.site().removes {
				return e.site(), true
			}
			values[e.Site] = e.Value
		}
	}
	return site{}, false
}

// checkRollback has what checkState and checkPlan don't cover.
func (h *history) checkRollback(t transition) {
	r := t.rollback
	for _, a := range t.plan.Addons {
		h.expect("a rollback goes to the right revision", a.Addon == r.addon && a.RollbackTo == r.target.Revision, "%s goes to %d, and not %s to %d", a.Addon, a.RollbackTo, r.addon, r.target.Revision)
	}
	actual := effects(t.before, t.after)
	for _, i := range r.spared {
		h.expect("what is never rolled back is left alone", actual[i] == "", "%s: %s", i, actual[i])
	}
	for _, w := range (config{Addons: []*addon{r.target.addon}}).wanted() {
		if slices.Contains(r.spared, w.id) && w.manifest != nil && w.role != placeholder {
			want, got := flatten(w.manifest), content(t.after[w.id])
			if slices.ContainsFunc(differing(want, got), want.has) {
				h.expect("the plan notes what is not rolled back", t.plan.hasNoteOn(w.id), "it has no note on %s", w.id)
			}
		}
	}
	for i, effect := range actual {
		_, isWanted := t.wanted[i]
		h.expect("a rollback touches only its addon", isWanted || r.own[i] || i.Kind == "Namespace" || h.targets[i] != nil, "%s: %s", i, effect)
	}

	was, is := t.revisions[r.addon], h.revisions[r.addon]
	before, latest := was[len(was)-1], is[len(is)-1]
	h.expect("the latest revision is good, and the target's", latest.isGood() && maps.Equal(latest.addon.stack(), r.target.addon.stack()), "%s has %+v", r.addon, is)
	if !maps.Equal(before.addon.stack(), r.target.addon.stack()) {
		h.expect("a rollback is a new revision", latest.Revision == before.Revision+1 && latest.RollbackTo == r.target.Revision, "%s went from %+v to %+v", r.addon, was, is)
	}
	h.expect("history is bounded", len(is) <= r.limit, "%s has %d revisions, of at most %d", r.addon, len(is), r.limit)
	for name, revisions := range t.revisions {
		h.expect("a rollback touches only its addon", name == r.addon || slices.Equal(revisions, h.revisions[name]), "%s went from %+v to %+v", name, revisions, h.revisions[name])
	}
	h.checkParts(func(addon string) bool { return addon == r.addon })
}

// checkBehind runs `status` with the file, if that asks for something else than the rollback has made.
func (h *history) checkBehind(file config, r rollback) {
	made := r.config.wantedByID()
	isBehind := slices.ContainsFunc(file.wanted(), func(w wanted) bool {
		back, isMade := made[w.id]
		return w.addon == r.addon && w.role == ordinary && ((isMade && toJSON(back.manifest) != toJSON(w.manifest)) || (!isMade && r.own[w.id] && h.live[w.id] == nil))
	})
	if !isBehind {
		return
	}
	var status struct {
		Addons []struct {
			Addon   string
			Pending int
		}
	}
	run := h.runOn(file, h.script.stateNamespace, nil, "status", "-o", "json")
	h.expectStatus(run, 0)
	must(h.T, json.Unmarshal(run.stdout.Bytes(), &status))
	pending := 0
	for _, a := range status.Addons {
		if a.Addon == r.addon {
			pending = a.Pending
		}
	}
	h.expect("status shows that the cluster is behind the file", pending > 0, "%s has nothing pending", r.addon)
}
