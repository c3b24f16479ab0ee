package history

// The oracle's sixth point: after exit 0, each target of `edits` equals its earlier values plus the config's edits.

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"
)

const restartedAtPath = "spec.template.metadata.annotations." + restartedAt

// target is what the oracle remembers of one. A value that is absent is "".
type target struct {
	uid types.UID
	// earlier is the object as it would be with no edit. orEarlier has further values where the docs allow several.
	earlier   leaves
	orEarlier map[string][]string
	// edited is what the last run that succeeded has made of it, and overwritten what others have put there since.
	edited      map[string]editedValue
	overwritten leaves
	// isTextTouched says that someone else has changed the text, so that it need not come back to the byte.
	isTextTouched bool
}

type editedValue struct {
	value  string
	addons []string
}

// opened is an object's content, with a leaf for each setting of its text and for each argument.
func (h *history) opened(o *unstructured.Unstructured) leaves {
	flat := content(o)
	var settings fields
	must(h.T, yaml.Unmarshal([]byte(textOf(o)), &settings))
	maps.Copy(flat, flatten(fields{strings.TrimSuffix(inText, "."): settings}))
	if list := flat[proxyPath+"args"]; list != "" {
		var arguments []string
		must(h.T, json.Unmarshal([]byte(list), &arguments))
		for position, argument := range arguments {
			flat[proxyPath+"args."+argument] += toJSON(position)
		}
	}
	for _, path := range []string{"data." + textKey, proxyPath + "args"} {
		delete(flat, path)
	}
	return flat
}

// editsOf gives what a config's edits make of a target, by path.
func (c config) editsOf(i id, t *target) map[string]editedValue {
	found := map[string]editedValue{}
	for _, a := range c.enabled() {
		for _, e := range a.Edits {
			s := e.site()
			path, value := s.path, toJSON(e.Value)
			switch {
			case s.kind != i.Kind || (s.object != i.Name && (s.object != "" || t.earlier["metadata.labels.role"] != `"worker"`)):
				continue
			case s.removes:
				value = ""
			case s.isItem:
				path, value = path+e.Value, toJSON(len(theirArguments))
			case s.kind == "Secret":
				value = toJSON(base64.StdEncoding.EncodeToString([]byte(e.Value)))
			}
			found[path] = editedValue{value, append(found[path].addons, a.Name)}
		}
	}
	return found
}

// noteMeddling takes note of someone else's write to a target, and reports whether it changed anything.
func (h *history) noteMeddling(before, after *unstructured.Unstructured, manager string) bool {
	t, was, is := h.targets[idOf(after)], h.opened(before), h.opened(after)
	t.isTextTouched = t.isTextTouched || textOf(before) != textOf(after)
	for _, path := range differing(was, is) {
		_, isEdited := t.edited[path]
		if isEdited {
			t.overwritten[path] = is[path]
		}
		if !isEdited || manager == targetsOwner {
			t.earlier[path] = is[path]
			delete(t.orEarlier, path)
		}
	}
	h.learnEarlierSecrets(after)
	return !maps.Equal(was, is)
}

func (h *history) checkEdits(t transition) {
	c := h.config
	if t.plan == nil {
		c = config{}
	}
	for i, remembered := range h.targets {
		exists := t.after[i] != nil && t.after[i].GetUID() == remembered.uid
		if h.expect("an edit never deletes its target", exists, "%s is gone", i); exists {
			h.checkTarget(t, i, remembered, c.editsOf(i, remembered))
		}
	}
	h.checkEditsRestart(t)
	if !slices.ContainsFunc(c.enabled(), hasEdits) {
		left := slices.Concat(h.records(h.script.stateNamespace).ofType(journalType).ids(), h.list("Secret", h.targetNamespace(), "").ofType(journalType).ids())
		h.expect("no journal outlasts the edits", len(left) == 0, "there are %v", left)
	}
}

func (h *history) checkTarget(t transition, i id, remembered *target, edited map[string]editedValue) {
	for path, value := range remembered.overwritten {
		// Someone else's value stays if the edit is withdrawn, and is forgotten if the edit is made again.
		// It can go either way if the edit has changed hands, or if a killed run had another config.
		_, isEdited := edited[path]
		isClear := !slices.ContainsFunc(h.passages, func(p passage) bool {
			addons := p.config.editsOf(i, remembered)[path].addons
			return t.plan != nil && !slices.Equal(addons, edited[path].addons)
		})
		switch {
		case !isClear || (isEdited && !slices.Equal(edited[path].addons, remembered.edited[path].addons)):
			remembered.orEarlier[path] = append(remembered.orEarlier[path], value)
		case !isEdited:
			remembered.earlier[path] = value
			delete(remembered.orEarlier, path)
		}
	}
	got := h.opened(t.after[i])
	if i.Name == restartedName {
		delete(got, restartedAtPath)
	}
	for path, values := range remembered.orEarlier {
		if _, isEdited := edited[path]; !isEdited {
			if slices.Contains(values, got[path]) {
				remembered.earlier[path] = got[path]
			}
			delete(remembered.orEarlier, path)
		}
	}
	want := maps.Clone(remembered.earlier)
	for path, e := range edited {
		want[path] = e.value
	}
	check := "a target equals its earlier values plus the edits"
	if len(edited) == 0 && len(remembered.edited) > 0 {
		check = "a target has its earlier values back"
	}
	h.expect(check, len(differing(want, got)) == 0, "%s differs (wanted -> this):%s", i, describe(differing(want, got), want, got))
	remembered.edited, remembered.overwritten = edited, leaves{}

	if text := textOf(t.after[i]); text != "" {
		h.expect("a text keeps its comments", strings.Count(text, " remark.\n") == 2, "it is:\n%s", text)
		if !remembered.isTextTouched && !slices.ContainsFunc(slices.Collect(maps.Keys(edited)), func(path string) bool { return strings.HasPrefix(path, inText) }) {
			h.expect("a text with no edit is as it was, to the byte", text == settingsText, "it is:\n%s", text)
		}
	}
}

// checkEditsRestart checks `restart`. A restart stays due through killed runs.
func (h *history) checkEditsRestart(t transition) {
	workload := id{"Deployment", h.targetNamespace(), restartedName}
	isRestartedSince := func(s snapshot) bool {
		return content(s[workload])[restartedAtPath] != content(t.after[workload])[restartedAtPath]
	}
	isDue := false
	for _, p := range h.passages {
		for i := range h.targets {
			if causesRestart(i.Name) && p.after[i] != nil && !maps.Equal(content(p.before[i]), content(p.after[i])) {
				isDue = true
				h.expect("an edit restarts its workload", isRestartedSince(p.before), "it has not, for %s", i)
			}
		}
	}
	// A killed run can't have told the next one whether its write was made.
	if !isDue && len(h.passages) == 1 {
		h.expect("an edit that changes nothing restarts nothing", !isRestartedSince(t.before), "%s was restarted", workload)
	}
}
