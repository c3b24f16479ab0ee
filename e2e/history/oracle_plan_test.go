package history

// The oracle's second point: `up` did what the `plan` just before it said.

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"example.com/bootstrap/e2e/testcluster"
)

// plan is the document of docs/commands.md.
type plan struct {
	Addons []struct {
		Addon      string
		RollbackTo int
		Changes    []plannedChange
		Notes      []struct{ Object id }
	}
}

type plannedChange struct {
	Action string
	Object id
	Fields []struct{ Path string }
}

func (h *history) parsePlan(o *outcome) *plan {
	p := &plan{}
	if err := json.Unmarshal(o.stdout.Bytes(), p); err != nil {
		h.T.Fatalf("the plan is not JSON: %v", err)
	}
	h.expect("plan writes nothing", len(o.writes) == 0, "it sent %v", o.writes)
	return p
}

// readPlan takes a run of `plan --exit-code`.
func (h *history) readPlan(o *outcome) *plan {
	p := h.parsePlan(o)
	if slices.ContainsFunc(p.changes(), func(c plannedChange) bool { return c.Action != "keep" }) {
		h.expectStatus(o, 3)
	} else {
		h.expectStatus(o, 0)
	}
	return p
}

func (p *plan) changes() (all []plannedChange) {
	for _, a := range p.Addons {
		all = append(all, a.Changes...)
	}
	return all
}

func (p *plan) hasNoteOn(i id) bool {
	for _, a := range p.Addons {
		if slices.Contains(a.Notes, struct{ Object id }{i}) {
			return true
		}
	}
	return false
}

// effects gives what has really happened to each object that is not as it was, in the words of a plan.
// It leaves out what controllers make, as they take their own time.
func effects(before, after snapshot) map[id]string {
	found := map[id]string{}
	for _, i := range slices.Concat(before.ids(), after.ids()) {
		switch was, is := before[i], after[i]; {
		case isDependent(i):
		case was == nil:
			found[i] = "create"
		case is == nil:
			found[i] = "delete"
		case !isSameObject(was, is):
			found[i] = "recreate"
		case was.GetResourceVersion() != is.GetResourceVersion() && (len(differing(content(was), content(is))) > 0 || toJSON(orders(was)) != toJSON(orders(is))):
			found[i] = "change"
		}
	}
	return found
}

// results are those that `up` may report for each action of a plan.
var results = map[string][]string{
	"": {"", "unchanged", "skipped"}, "create": {"created"}, "change": {"configured"}, "recreate": {"created", "configured"},
	"delete": {"deleted"}, "keep": {"kept", "skipped"},
}

func (h *history) checkPlan(t transition) {
	planned, runs := map[id]plannedChange{}, map[id]bool{}
	for _, c := range t.plan.changes() {
		// Several addons may list an object, as they do a Namespace.
		if c.Action == "run" {
			runs[c.Object] = true
		} else if c.Action != "keep" || planned[c.Object].Action == "" {
			if h.targets[c.Object] != nil { // Each addon lists the fields of its own edits.
				c.Fields = append(c.Fields, planned[c.Object].Fields...)
			}
			planned[c.Object] = c
		}
	}
	actual, reported := effects(t.before, t.after), h.readResults(t.run)
	all := snapshot{}
	for _, ids := range [][]id{t.before.ids(), t.after.ids(), slices.Collect(maps.Keys(planned)), slices.Collect(maps.Keys(runs)), slices.Collect(maps.Keys(reported))} {
		for _, i := range ids {
			all[i] = nil
		}
	}
	for _, i := range all.ids() {
		c := planned[i]
		_, isWanted := t.wanted[i]
		switch {
		case isRelease(i): // checkReleases judges it.
		case isDependent(i):
			h.expect("the plan deletes no claim", c.Action != "delete" || i.Kind != "PersistentVolumeClaim", "it lists %s", i)
		case t.withoutYes && !isWanted && actual[i] == "": // A plan is that of `up -y`.
		case h.known[i].isHook():
			wasApplied := slices.ContainsFunc(t.run.writes, func(r testcluster.Request) bool { return r.Name == i.Name && r.Verb != "delete" })
			// A hook that a killed run has made for the same round is not made again.
			holds := wasApplied == runs[i] || (runs[i] && (h.wasKilled || h.recordLost) && t.before[i] != nil)
			h.expect("the hooks of the plan ran, and no other", holds, "%s: planned %t, ran %t", i, runs[i], wasApplied)
		default:
			h.checkEffect(t, i, c, actual[i])
			// After a lost reply, a run can't know what its own write did.
			if t.faultRate == 0 {
				h.expect("up reports what the plan said", slices.Contains(results[c.Action], reported[i]), "%s: planned %q, reported %q", i, c.Action, reported[i])
			}
		}
	}
}

func (h *history) checkEffect(t transition, i id, c plannedChange, actual string) {
	want := c.Action
	// A change with no fields is one of ownership alone.
	if want == "keep" || (want == "change" && len(c.Fields) == 0 && actual == "" && h.targets[i] == nil) {
		want = ""
	}
	detail := ""
	var was, is leaves
	if actual == "change" {
		was, is = content(t.before[i]), content(t.after[i])
		detail = describe(differing(was, is), was, is)
	}
	h.expect("up did what the plan said", actual == want, "%s: planned %q, did %q%s", i, c.Action, actual, detail)
	// A plan names the restart that an edit causes, but no field for it.
	if actual != "change" || want != "change" || (h.targets[i] != nil && i.Name == restartedName) {
		return
	}
	changed := differing(was, is)
	var listed []string
	for _, field := range c.Fields {
		listed = append(listed, field.Path)
	}
	for _, path := range changed {
		h.expect("the plan lists each field that changes", isProductMark(path) || overlapsAny(path, listed), "%s: %s is not among %v", i, path, listed)
	}
	for _, path := range listed {
		isReordered := toJSON(orders(t.before[i])) != toJSON(orders(t.after[i]))
		h.expect("each field of the plan changes", isReordered || overlapsAny(path, changed), "%s: %s is not among %v", i, path, changed)
	}
}

// overlapsAny compares paths up to their first bracket, as the oracle has its own way to name a list's entries.
func overlapsAny(path string, others []string) bool {
	path, _, _ = strings.Cut(path, "[")
	return slices.ContainsFunc(others, func(other string) bool {
		other, _, _ = strings.Cut(other, "[")
		return strings.HasPrefix(path+".", other+".") || strings.HasPrefix(other+".", path+".")
	})
}

// readResults gives what `up` reported for each object. Where several addons report one, the weightiest result counts.
func (h *history) readResults(o *outcome) map[id]string {
	weights := []string{"", "unchanged", "skipped", "kept", "configured", "created", "deleted"}
	reported := map[id]string{}
	for line := range strings.Lines(o.stdout.String()) {
		var event struct {
			Type, Result string
			Object       id
		}
		if err := json.Unmarshal([]byte(line), &event); err != nil {
			h.T.Fatalf("an event is not JSON: %v", err)
		}
		if event.Type == "object" && slices.Index(weights, event.Result) > slices.Index(weights, reported[event.Object]) {
			reported[event.Object] = event.Result
		}
	}
	return reported
}
