package history

// The oracle's seventh point: each change makes a revision and nothing else does, and what they store is bounded and goes with its addon.

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/bootstrap/e2e/testcluster"
)

// The types of the Secrets that the product writes for itself.
const (
	recordType  = "bootstrap/record"
	journalType = "bootstrap/journal"
	indexType   = "bootstrap/history"
	partType    = "bootstrap/revision"
)

func isBookkeeping(o *unstructured.Unstructured) bool {
	return slices.Contains([]any{journalType, indexType, partType}, o.Object["type"]) || isRelease(idOf(o))
}

// revision is an entry of `history`.
type revision struct {
	Revision, RollbackTo int
	State, Problem       string
	// addon is the oracle's own account of what it holds.
	addon *addon
	// wasLayered matters to a chart, which layers give no value in the place of a false one.
	wasLayered bool
}

func (r revision) isGood() bool { return r.State == "ready" || r.State == "applied" }

func (r revision) String() string {
	return fmt.Sprintf("{%d %s, back to %d, %q}", r.Revision, r.State, r.RollbackTo, r.Problem)
}

// find gives nil if there is no revision of that number.
func find(revisions []revision, number int) *revision {
	if i := slices.IndexFunc(revisions, func(r revision) bool { return r.Revision == number }); i >= 0 {
		return &revisions[i]
	}
	return nil
}

// parts reads the Secrets that hold revisions, in all namespaces: the twin's, or else the config's own.
func (h *history) parts(ofTwin bool) snapshot {
	all := h.list("Secret", "", "bootstrap/revision-of="+h.Name)
	maps.DeleteFunc(all, func(i id, _ *unstructured.Unstructured) bool {
		return (i.Namespace == h.script.twinStateNamespace) != ofTwin
	})
	return all
}

func (h *history) valueOf(secret *unstructured.Unstructured, key string) []byte {
	encoded, _, _ := unstructured.NestedString(secret.Object, "data", key)
	value, err := base64.StdEncoding.DecodeString(encoded)
	must(h.T, err)
	return value
}

// unpacked gives the text that a part holds. No history's revision is large enough to be split within a namespace.
func (h *history) unpacked(part *unstructured.Unstructured) string {
	return h.gunzip(h.valueOf(part, "stack"))
}

func (h *history) gunzip(packed []byte) string {
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	must(h.T, err)
	text, err := io.ReadAll(reader)
	must(h.T, err)
	return string(text)
}

// readRevisions asks `history` after a run that has changed it, and notes what each new revision must hold.
func (h *history) readRevisions(indexes snapshot) {
	isSame := func(a, b *unstructured.Unstructured) bool { return a.GetResourceVersion() == b.GetResourceVersion() }
	if maps.EqualFunc(h.indexes, indexes, isSame) {
		return
	}
	earlier := h.revisions
	if h.indexes, h.revisions = indexes, map[string][]revision{}; len(indexes) == 0 {
		return
	}
	var listed struct {
		Addons []struct {
			Addon     string
			Revisions []revision
		}
	}
	run := h.runWithNoFile(nil, "history", "-o", "json")
	h.expectStatus(run, 0)
	h.expect("history writes nothing", len(run.writes) == 0, "it sent %v", run.writes)
	must(h.T, json.Unmarshal(run.stdout.Bytes(), &listed))
	// `history` leaves out an addon while its record is lost.
	for _, o := range indexes {
		if name := o.GetLabels()["bootstrap/addon"]; earlier[name] != nil {
			h.revisions[name] = earlier[name]
		}
	}
	for _, a := range listed.Addons {
		delete(h.revisions, a.Addon)
		for _, r := range a.Revisions {
			// A revision that a killed run has opened holds what the run that finishes it was given.
			if known := find(earlier[a.Addon], r.Revision); known != nil && (known.isGood() || !r.isGood()) {
				r.addon, r.wasLayered = known.addon, known.wasLayered
			} else if target := find(earlier[a.Addon], r.RollbackTo); target != nil {
				r.addon, r.wasLayered = target.addon, target.wasLayered
			} else if r.RollbackTo == 0 {
				r.addon, r.wasLayered = h.config.addon(a.Addon), h.config.Notation.Layers != ""
			}
			if h.expect("a revision comes from a config or an earlier revision", r.addon != nil, "%s has %+v", a.Addon, r); r.addon == nil {
				h.T.FailNow()
			}
			h.expect("a good revision can be rolled back to", !r.isGood() || r.Problem == "", "%s has %+v", a.Addon, r)
			h.revisions[a.Addon] = append(h.revisions[a.Addon], r)
		}
	}
}

// stack is what an addon asks of the cluster, in a form that can be compared.
func (a *addon) stack() map[string]string {
	found := map[string]string{}
	for _, w := range (config{Addons: []*addon{a}}).wanted() {
		if found[w.String()] = toJSON(w.manifest); w.role == createOnly {
			found[w.String()] = "exists"
		}
	}
	for _, e := range a.Edits {
		if found[e.Site] = e.Value; e.site().removes {
			found[e.Site] = "removed"
		}
	}
	return found
}

// checkRevisions judges `up` and `down`.
func (h *history) checkRevisions(t transition) {
	c := h.config
	if t.plan == nil {
		c = config{}
	}
	limit := c.historyLimit()
	for name, revisions := range h.revisions {
		if c.isEnabled(name) {
			h.expect("history is bounded", len(revisions) <= limit, "%s has %d revisions, of at most %d", name, len(revisions), limit)
		}
	}
	for i, o := range h.indexes {
		isInUse := c.isEnabled(o.GetLabels()["bootstrap/addon"])
		h.expect("history goes with its addon", (isInUse && limit > 0) || (!isInUse && t.withoutYes), "%s is still there", i)
	}
	for _, a := range c.enabled() {
		was, is := t.revisions[a.Name], h.revisions[a.Name]
		isNew := !h.everSettled[a.Name] && !h.wasKilled
		if h.everSettled[a.Name] = true; limit == 0 || (len(is) == 0 && len(was) == 0 && !isNew && !t.changesAnyOf(a)) {
			continue
		}
		holds := len(is) > 0 && is[len(is)-1].isGood() && maps.Equal(is[len(is)-1].addon.stack(), a.stack())
		h.expect("the latest revision is good, and the config's", holds, "%s has %+v", a.Name, is)
		if len(was) == 0 || len(was) > limit || !holds || !h.isUnchangedSince(was[len(was)-1], a) {
			continue
		}
		h.expect("an unchanged addon gets no revision", is[len(is)-1].Revision == was[len(was)-1].Revision, "%s went from %+v to %+v", a.Name, was, is)
		// What a killed run has left to tidy up is the next one's work.
		if len(h.passages) == 1 && limit == h.settled.historyLimit() {
			isOfHistory := func(r testcluster.Request) bool {
				rest, isOfAddon := strings.CutPrefix(r.Name, "bootstrap."+h.Name+"."+a.Name+".")
				return isOfAddon && (rest == "history" || strings.HasPrefix(rest, "rev-"))
			}
			h.expect("an unchanged addon's history is not written", !slices.ContainsFunc(t.run.writes, isOfHistory), "that of %s was", a.Name)
		}
	}
	h.checkParts(func(string) bool { return true })
}

// isUnchangedSince reports whether a revision is a good one, and of just what the config has now.
func (h *history) isUnchangedSince(r revision, a *addon) bool {
	// A chart whose record is lost is installed again, and may then render other objects.
	if hasChart(a) && (h.recordLost || (!a.Chart.Extra && r.wasLayered != (h.config.Notation.Layers != ""))) {
		return false
	}
	return r.isGood() && toJSON(r.addon) == toJSON(a)
}

// changesAnyOf reports whether the run has written one of an addon's own objects. An older addon gets its first revision only then.
func (t transition) changesAnyOf(a *addon) bool {
	for i := range effects(t.before, t.after) {
		if t.wanted[i].addon == a.Name && !a.isInstance() { // Instances share an object.
			return true
		}
	}
	return false
}

// checkParts looks for orphans among the parts of the addons that a successful run has covered. See docs/history.md for the format.
func (h *history) checkParts(isCovered func(addon string) bool) {
	inUse := map[id]bool{}
	for _, o := range h.indexes {
		var index struct{ Revisions []struct{ Parts []id } }
		must(h.T, json.Unmarshal(h.valueOf(o, "history"), &index))
		for _, r := range index.Revisions {
			for _, part := range r.Parts {
				inUse[id{"Secret", part.Namespace, part.Name}] = true
			}
		}
	}
	for i, o := range h.stored {
		if isCovered(o.GetLabels()["bootstrap/addon"]) {
			h.expect("no part of a revision is orphaned", inUse[i], "%s is, among %v", i, h.stored.ids())
		}
	}
}
