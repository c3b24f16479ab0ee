package history

// The oracle's eighth point: under helm_releases each chart has a Helm release that says what is installed, and none is ever pending.

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
)

const releasePrefix = "sh.helm.release.v1."

func isRelease(i id) bool { return i.Kind == "Secret" && strings.HasPrefix(i.Name, releasePrefix) }

// release is what one of Helm's Secrets holds.
type release struct {
	Name     string
	Version  int
	Manifest string
	Config   releaseValues
	Info     struct{ Status string }
}

type releaseValues struct {
	Mode, Password string
	Extra          bool
}

// readReleases looks in the first namespace, which a chart never leaves.
func (h *history) readReleases() {
	h.releases = map[id]release{}
	if !h.script.helm {
		return
	}
	for i, o := range h.list("Secret", h.Name, "owner=helm") {
		packed, err := base64.StdEncoding.DecodeString(string(h.valueOf(o, "release")))
		must(h.T, err)
		var r release
		must(h.T, json.Unmarshal([]byte(h.gunzip(packed)), &r))
		isFinal := slices.Contains([]string{"deployed", "superseded"}, r.Info.Status) && r.Info.Status == o.GetLabels()["status"]
		h.expect("no Helm release is pending", isFinal, "%s is %s, with the labels %v", i, r.Info.Status, o.GetLabels())
		h.releases[i] = r
	}
}

// helmMarks are the label and annotations with which an object is part of its addon's release.
func helmMarks(w wanted) leaves {
	return leaves{
		"metadata.labels.app.kubernetes.io/managed-by":        `"Helm"`,
		"metadata.annotations.meta.helm.sh/release-name":      toJSON(w.addon),
		"metadata.annotations.meta.helm.sh/release-namespace": toJSON(w.Namespace),
	}
}

// takeHelmMarks checks those of a chart's object, and removes them from it.
func (h *history) takeHelmMarks(t transition, w wanted, got leaves) {
	want, found := helmMarks(w), leaves{}
	for path := range want {
		if got.has(path) {
			found[path] = got[path]
		}
		delete(got, path)
	}
	if !h.config.HelmReleases {
		want = leaves{}
	}
	if t.knowsReleases() {
		h.expect("an object has Helm's marks while it is in a release", maps.Equal(want, found), "%s differs (wanted -> this):%s", w.id, describe(differing(want, found), want, found))
	}
}

// knowsReleases is false for a rollback after a killed run that was to turn helm_releases on or off.
func (t transition) knowsReleases() bool { return t.rollback == nil || !t.rollback.isHelmInDoubt }

var renderedMode = regexp.MustCompile(`mode"?: "?(\w+)`)

func (h *history) checkReleases(t transition) {
	c := h.config
	if t.plan == nil {
		c = config{}
	} else {
		h.checkPlannedReleases(t)
	}
	byName := map[string][]release{}
	for i, r := range h.releases {
		byName[r.Name] = append(byName[r.Name], r)
		a := c.addon(r.Name)
		switch isWanted := a != nil && hasChart(a) && c.HelmReleases; {
		case isWanted:
			delete(h.unrecorded, i)
		case h.recordLost:
			h.unrecorded[i] = true
		case t.rollback == nil:
			h.expect("a Helm release goes with its addon, or with the key", h.unrecorded[i] || (a == nil && t.withoutYes), "%s is still there", i)
		}
	}
	for _, a := range c.enabled() {
		if !hasChart(a) || !c.HelmReleases || !t.knowsReleases() {
			continue
		}
		all := slices.SortedFunc(slices.Values(byName[a.Name]), func(a, b release) int { return a.Version - b.Version })
		deployed := slices.IndexFunc(all, func(r release) bool { return r.Info.Status == "deployed" })
		if h.expect("a chart's latest release is the one deployed", deployed >= 0 && deployed == len(all)-1, "%s has it as number %d of %d", a.Name, deployed+1, len(all)); deployed < 0 {
			continue
		}
		r, limit := all[deployed], c.historyLimit()
		mode := renderedMode.FindStringSubmatch(r.Manifest)
		holds := mode != nil && mode[1] == a.Chart.Mode && strings.Contains(r.Manifest, "extra") == a.Chart.Extra
		h.expect("a Helm release has the chart's manifest", holds, "that of %s is not for %+v:\n%s", a.Name, *a.Chart, r.Manifest)
		// A rollback can take the values only from a Helm revision that still has them.
		hasValues := func(r release) bool {
			return r.Name == a.Name && r.Config == releaseValues{a.Chart.Mode, a.Chart.Password, a.Chart.Extra}
		}
		areUnknown := t.rollback != nil && r.Config == releaseValues{} && !slices.ContainsFunc(slices.Collect(maps.Values(t.releases)), hasValues)
		h.expect("a Helm release has the chart's values", hasValues(r) || areUnknown, "%s has %+v, not %+v", a.Name, r.Config, *a.Chart)
		if t.rollback != nil {
			limit = t.rollback.limit
		}
		h.expect("a Helm release's history is bounded", len(all) <= max(limit, 1), "%s has %d revisions", a.Name, len(all))
	}
}

func (h *history) checkPlannedReleases(t transition) {
	planned := map[id]string{}
	for _, c := range t.plan.changes() {
		if _, exists := h.releases[c.Object]; isRelease(c.Object) {
			planned[c.Object] = c.Action
			h.expect("a Helm release changes as the plan said", exists == (c.Action == "create") || t.withoutYes, "%s: planned %q, exists %t", c.Object, c.Action, exists)
		}
	}
	for i := range h.releases {
		if _, existed := t.releases[i]; !existed {
			h.expect("a Helm release changes as the plan said", planned[i] == "create", "%s is new", i)
		}
	}
}
